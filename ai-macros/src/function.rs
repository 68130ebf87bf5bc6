//! Parsing and validation of an annotated function.

use proc_macro2::Span;
use syn::{Error, FnArg, Ident, ItemFn, Result, ReturnType, Type, spanned::Spanned};

use crate::parameter::{Argument, Parameter, is_schema_attribute};

pub(crate) struct Function {
    /// The function as it is emitted, without the schema attributes of its parameters.
    pub(crate) item: ItemFn,
    pub(crate) parameters: Vec<Parameter>,
}

impl Function {
    pub(crate) fn parse(item: &ItemFn) -> Result<Self> {
        if let Some(generic_parameter) = item.sig.generics.params.first() {
            let message = "this function cannot be generic: name concrete types, and elide lifetimes";
            return Err(Error::new_spanned(generic_parameter, message));
        }
        let parameters = item.sig.inputs.iter().map(Parameter::parse).collect::<Result<_>>()?;
        let function = Self { item: strip_schema_attributes(item), parameters };
        function.validate_transactions()?;
        Ok(function)
    }

    pub(crate) fn ident(&self) -> &Ident {
        &self.item.sig.ident
    }

    pub(crate) fn is_async(&self) -> bool {
        self.item.sig.asyncness.is_some()
    }

    /// The span of the return type, or of the function's name if it has none.
    pub(crate) fn return_span(&self) -> Span {
        match &self.item.sig.output {
            ReturnType::Type(_, return_type) => return_type.span(),
            ReturnType::Default => self.ident().span(),
        }
    }

    /// The owned parameters.
    pub(crate) fn arguments(&self) -> impl Iterator<Item = &Argument> {
        self.parameters.iter().filter_map(|parameter| match parameter {
            Parameter::Owned(argument) => Some(argument),
            _ => None,
        })
    }

    /// The `T` of each `&mut T` parameter.
    pub(crate) fn transactions(&self) -> impl Iterator<Item = &Type> {
        self.parameters.iter().filter_map(|parameter| match parameter {
            Parameter::Transaction(transaction_type) => Some(transaction_type),
            _ => None,
        })
    }

    /// Rejects `serde` and `schemars` attributes. No schema is derived from the parameters of a preview or an agent, so
    /// they would be silently ignored there.
    pub(crate) fn reject_schema_attributes(&self, hint: &str) -> Result<()> {
        let mut attributes = self.arguments().flat_map(|argument| &argument.attributes);
        match attributes.find(|attribute| !attribute.path().is_ident("doc")) {
            Some(attribute) => Err(Error::new_spanned(attribute, format!("this attribute has no effect here: {hint}"))),
            None => Ok(()),
        }
    }

    fn validate_transactions(&self) -> Result<()> {
        let mut transactions = self.transactions();
        let Some(transaction) = transactions.next() else { return Ok(()) };
        if let Some(second_transaction) = transactions.next() {
            let message = "only one parameter can be `&mut`, the transaction: borrow the others with `&`";
            return Err(Error::new_spanned(second_transaction, message));
        }
        if !self.is_async() {
            let message = "a transaction can only be used from an `async fn`: add `async`";
            return Err(Error::new_spanned(transaction, message));
        }
        Ok(())
    }
}

/// Copies `item` without the schema attributes of its parameters, which the compiler rejects in that position.
pub(crate) fn strip_schema_attributes(item: &ItemFn) -> ItemFn {
    let mut item = item.clone();
    for input in &mut item.sig.inputs {
        if let FnArg::Typed(parameter) = input {
            parameter.attrs.retain(|attribute| !is_schema_attribute(attribute));
        }
    }
    item
}
