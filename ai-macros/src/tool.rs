//! Parsing and validation of `#[ai_tool]`.

use proc_macro2::{Span, TokenStream};
use syn::{Error, Ident, ItemFn, LitStr, Path, Result, meta::ParseNestedMeta};

use crate::{
    function::Function,
    identity::Identity,
    options::{parse_options, parse_permissions, parse_value},
};

const OPTION_NAMES: &[&str] = &["read", "mutation", "destructive", "requires", "preview", "module"];

pub(crate) struct Tool {
    pub(crate) function: Function,
    pub(crate) identity: Identity,
    pub(crate) is_mutation: bool,
    pub(crate) is_destructive: bool,
    pub(crate) permissions: Vec<LitStr>,
    pub(crate) preview_path: Option<Path>,
}

#[derive(Default)]
struct ToolOptions {
    /// `read` or `mutation`.
    kind: Option<Ident>,
    destructive_flag: Option<Ident>,
    permissions: Vec<LitStr>,
    preview_path: Option<Path>,
    module: Option<LitStr>,
}

impl Tool {
    pub(crate) fn parse(option_tokens: TokenStream, item: &ItemFn) -> Result<Self> {
        let mut options = ToolOptions::default();
        parse_options(option_tokens, OPTION_NAMES, |name, meta| options.parse_option(name, meta))?;
        let Some(kind) = &options.kind else {
            let message = "specify the kind of this tool: add `read`, or `mutation` if it changes anything";
            return Err(Error::new(Span::call_site(), message));
        };
        let function = Function::parse(item)?;
        let is_mutation = kind == "mutation";
        if !is_mutation {
            validate_read_tool(&options, &function)?;
        }
        let missing_doc_message = "add a doc comment: it tells the model what this tool does";
        let identity = Identity::parse(item, options.module.as_ref(), missing_doc_message)?;
        Ok(Self {
            function,
            identity,
            is_mutation,
            is_destructive: options.destructive_flag.is_some(),
            permissions: options.permissions,
            preview_path: options.preview_path,
        })
    }
}

impl ToolOptions {
    fn parse_option(&mut self, name: &Ident, meta: &ParseNestedMeta<'_>) -> Result<()> {
        match name.to_string().as_str() {
            "read" | "mutation" if self.kind.is_some() => {
                return Err(meta.error("a tool is `read` or `mutation`, not both: remove one"));
            }
            "read" | "mutation" => self.kind = Some(name.clone()),
            "destructive" => self.destructive_flag = Some(name.clone()),
            "requires" => self.permissions = parse_permissions(meta)?,
            "preview" => self.preview_path = Some(parse_value(meta)?),
            "module" => self.module = Some(parse_value(meta)?),
            _ => return Err(meta.error("unknown option")),
        }
        Ok(())
    }
}

/// Rejects the options and parameters that only a mutation can have.
fn validate_read_tool(options: &ToolOptions, function: &Function) -> Result<()> {
    if let Some(destructive_flag) = &options.destructive_flag {
        return Err(Error::new_spanned(destructive_flag, "a read tool cannot be `destructive`: mark it `mutation`"));
    }
    if let Some(preview_path) = &options.preview_path {
        let message = "a read tool has nothing to preview: remove `preview`, or mark the tool `mutation`";
        return Err(Error::new_spanned(preview_path, message));
    }
    if let Some(transaction) = function.transactions().next() {
        let message = "a read tool cannot borrow a transaction or anything else with `&mut`: borrow the pool with `&`, \
                       or mark the tool `mutation`";
        return Err(Error::new_spanned(transaction, message));
    }
    Ok(())
}
