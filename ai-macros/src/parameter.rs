//! Classification of a function's parameters by the source of their values.

use syn::{
    Attribute, Error, FnArg, GenericArgument, Ident, Pat, PatType, PathArguments, Result, Type, TypeReference,
    ext::IdentExt, visit::Visit,
};

pub(crate) enum Parameter {
    /// The `T` of `&T`, which is injected.
    Shared(Type),
    /// The `T` of `&mut T`, which is the gate's transaction.
    Transaction(Type),
    /// A value that is deserialised from JSON.
    Owned(Argument),
}

pub(crate) struct Argument {
    /// The parameter's name, without the leading underscores that suppress the `unused_variables` lint.
    pub(crate) name: Ident,
    pub(crate) ty: Type,
    /// Its doc comment, and its `serde` and `schemars` attributes.
    pub(crate) attributes: Vec<Attribute>,
}

impl Parameter {
    pub(crate) fn parse(input: &FnArg) -> Result<Self> {
        let FnArg::Typed(parameter) = input else {
            let message =
                "this must be a free function: borrow the value as `service: &MyService`, and pass it to `.provide(…)`";
            return Err(Error::new_spanned(input, message));
        };
        let mut scanner = TypeScanner::default();
        scanner.visit_type(&parameter.ty);
        if scanner.has_impl_trait {
            let message = "this function cannot be generic: name a concrete type instead of `impl`";
            return Err(Error::new_spanned(&parameter.ty, message));
        }
        if let Type::Reference(reference) = unwrap_group(&parameter.ty) {
            return Self::parse_reference(reference, &parameter.ty);
        }
        if scanner.has_reference {
            let message =
                "an argument from the model must own its data: use `String` or `Vec<T>` instead of a reference";
            return Err(Error::new_spanned(&parameter.ty, message));
        }
        Ok(Self::Owned(Argument::parse(parameter)?))
    }

    /// Errors are reported at `declared_type`, which is `reference` as the user wrote it.
    fn parse_reference(reference: &TypeReference, declared_type: &Type) -> Result<Self> {
        let target = unwrap_group(&reference.elem);
        let message = match target {
            Type::Path(type_path) if type_path.path.is_ident("str") => {
                "borrowed parameters come from the host: use `String` for text from the model"
            }
            Type::Slice(_) => "borrowed parameters come from the host: use `Vec<T>` for a list from the model",
            Type::TraitObject(_) => "a trait object is provided in a pointer: borrow `&Arc<dyn Trait>`",
            _ if reference.mutability.is_some() => return Ok(Self::Transaction(target.clone())),
            _ if is_sqlx_transaction(target) => "a transaction is injected mutably: write `&mut Transaction`",
            _ => return Ok(Self::Shared(target.clone())),
        };
        Err(Error::new_spanned(declared_type, message))
    }
}

impl Argument {
    fn parse(parameter: &PatType) -> Result<Self> {
        let Pat::Ident(pattern) = &*parameter.pat else {
            return Err(Error::new_spanned(&parameter.pat, "an owned parameter needs a name: write `name: Type`"));
        };
        let schema_attributes = parameter.attrs.iter().filter(|attribute| is_schema_attribute(attribute));
        Ok(Self {
            name: strip_leading_underscores(&pattern.ident),
            ty: (*parameter.ty).clone(),
            attributes: schema_attributes.cloned().collect(),
        })
    }
}

/// Searches a type, at any depth, for syntax that an argument cannot contain.
#[derive(Default)]
struct TypeScanner {
    has_reference: bool,
    has_impl_trait: bool,
}

impl Visit<'_> for TypeScanner {
    fn visit_type(&mut self, ty: &Type) {
        self.has_reference |= matches!(ty, Type::Reference(_));
        self.has_impl_trait |= matches!(ty, Type::ImplTrait(_));
        syn::visit::visit_type(self, ty);
    }
}

/// Whether `attribute` affects the schema or the deserialisation of an argument.
pub(crate) fn is_schema_attribute(attribute: &Attribute) -> bool {
    ["doc", "serde", "schemars"].iter().any(|name| attribute.path().is_ident(name))
}

/// Returns `ident` unchanged if the result would not be an identifier.
fn strip_leading_underscores(ident: &Ident) -> Ident {
    // A raw identifier, because `_type` becomes a keyword.
    let raw_name = format!("r#{}", ident.unraw().to_string().trim_start_matches('_'));
    let mut stripped = syn::parse_str(&raw_name).unwrap_or_else(|_| ident.clone());
    stripped.set_span(ident.span());
    stripped
}

/// Removes parentheses, and the invisible group around a type that was passed through `macro_rules!`.
fn unwrap_group(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => unwrap_group(&group.elem),
        Type::Paren(parenthesized) => unwrap_group(&parenthesized.elem),
        _ => ty,
    }
}

/// The lifetime argument distinguishes sqlx's `Transaction` from a host's own type of that name.
fn is_sqlx_transaction(ty: &Type) -> bool {
    if let Type::Path(type_path) = ty
        && let Some(segment) = type_path.path.segments.last()
        && let PathArguments::AngleBracketed(generics) = &segment.arguments
    {
        return segment.ident == "Transaction" && matches!(generics.args.first(), Some(GenericArgument::Lifetime(_)));
    }
    false
}
