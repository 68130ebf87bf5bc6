//! Parsing and validation of `#[ai_agent]`.

use proc_macro2::TokenStream;
use syn::{Error, Ident, ItemFn, Lit, LitInt, LitStr, Path, Result, Type, ext::IdentExt, meta::ParseNestedMeta};

use crate::{
    function::Function,
    identity::Identity,
    limits,
    options::{parse_list, parse_options, parse_permissions, parse_value, validate_keyword},
};

const OPTION_NAMES: &[&str] = &[
    "tools",
    "requires",
    "mutations",
    "label",
    "suggestions",
    "accepts",
    "model",
    "max_steps",
    "temperature",
    "max_output_tokens",
    "reasoning",
    "output",
    "detached",
    "code_mode",
    "opt_in",
    "module",
];
const FILE_KINDS: &[&str] = &["image", "pdf", "file"];
const REASONING_EFFORTS: &[&str] = &["none", "minimal", "low", "medium", "high"];

pub(crate) struct Agent {
    pub(crate) function: Function,
    pub(crate) identity: Identity,
    pub(crate) label: String,
    pub(crate) options: AgentOptions,
}

/// The attribute's options, under their own names.
#[derive(Default)]
pub(crate) struct AgentOptions {
    pub(crate) tools: Vec<Path>,
    pub(crate) requires: Vec<LitStr>,
    pub(crate) mutations: MutationPolicy,
    label: Option<LitStr>,
    pub(crate) suggestions: Vec<LitStr>,
    pub(crate) accepts: Vec<String>,
    pub(crate) model: Option<LitStr>,
    pub(crate) max_steps: Option<u32>,
    pub(crate) temperature: Option<f64>,
    pub(crate) max_output_tokens: Option<u32>,
    pub(crate) reasoning: Option<String>,
    pub(crate) output: Option<Type>,
    pub(crate) detached: bool,
    pub(crate) code_mode: bool,
    pub(crate) opt_in: bool,
    module: Option<LitStr>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum MutationPolicy {
    #[default]
    ReadOnly,
    ConfirmRequired,
    AutoApprove,
}

impl Agent {
    pub(crate) fn parse(option_tokens: TokenStream, item: &ItemFn) -> Result<Self> {
        let mut options = AgentOptions::default();
        parse_options(option_tokens, OPTION_NAMES, |name, meta| options.parse_option(name, meta))?;
        let function = Function::parse(item)?;
        validate_parameters(&function)?;
        let missing_doc_message = "add a doc comment: it tells users what this agent is for";
        let identity = Identity::parse(item, options.module.as_ref(), missing_doc_message)?;
        let label = match &options.label {
            Some(label) => label.value(),
            None => format_default_label(function.ident()),
        };
        Ok(Self { function, identity, label, options })
    }
}

impl AgentOptions {
    fn parse_option(&mut self, name: &Ident, meta: &ParseNestedMeta<'_>) -> Result<()> {
        match name.to_string().as_str() {
            "tools" => self.tools = parse_list(meta)?,
            "requires" => self.requires = parse_permissions(meta)?,
            "mutations" => self.mutations = parse_mutation_policy(meta)?,
            "label" => self.label = Some(parse_value(meta)?),
            "suggestions" => self.suggestions = parse_list(meta)?,
            "accepts" => self.accepts = parse_file_kinds(meta)?,
            "model" => self.model = Some(parse_value(meta)?),
            "max_steps" => self.max_steps = Some(parse_positive_integer(meta, limits::MAX_STEPS)?),
            "temperature" => self.temperature = Some(parse_temperature(meta)?),
            "max_output_tokens" => self.max_output_tokens = Some(parse_positive_integer(meta, u32::MAX)?),
            "reasoning" => self.reasoning = Some(validate_keyword(&parse_value(meta)?, REASONING_EFFORTS)?),
            "output" => self.output = Some(parse_value(meta)?),
            "detached" => self.detached = true,
            "code_mode" => self.code_mode = true,
            "opt_in" => self.opt_in = true,
            "module" => self.module = Some(parse_value(meta)?),
            _ => return Err(meta.error("unknown option")),
        }
        Ok(())
    }
}

fn validate_parameters(function: &Function) -> Result<()> {
    function.reject_schema_attributes("put it on the page context's own type")?;
    if let Some(second_argument) = function.arguments().nth(1) {
        let message = "an agent has at most one owned parameter, its page context: combine them in one struct, or \
                       borrow this with `&`";
        return Err(Error::new_spanned(&second_argument.ty, message));
    }
    if let Some(transaction) = function.transactions().next() {
        return Err(Error::new_spanned(transaction, "an agent cannot borrow with `&mut`: borrow the pool with `&`"));
    }
    Ok(())
}

/// Turns `order_support` into "Order support".
fn format_default_label(ident: &Ident) -> String {
    let mut label = ident.unraw().to_string().replace('_', " ").trim().to_owned();
    if let Some(initial) = label.get_mut(..1) {
        initial.make_ascii_uppercase();
    }
    label
}

fn parse_mutation_policy(meta: &ParseNestedMeta<'_>) -> Result<MutationPolicy> {
    let keyword = validate_keyword(&parse_value(meta)?, &["confirm", "auto"])?;
    Ok(if keyword == "auto" { MutationPolicy::AutoApprove } else { MutationPolicy::ConfirmRequired })
}

fn parse_file_kinds(meta: &ParseNestedMeta<'_>) -> Result<Vec<String>> {
    let keywords: Vec<Ident> = parse_list(meta)?;
    keywords.iter().map(|keyword| validate_keyword(keyword, FILE_KINDS)).collect()
}

fn parse_positive_integer(meta: &ParseNestedMeta<'_>, max_value: u32) -> Result<u32> {
    let literal: LitInt = parse_value(meta)?;
    match literal.base10_parse() {
        Ok(value) if (1..=max_value).contains(&value) => Ok(value),
        _ => Err(Error::new(literal.span(), format!("use an integer from 1 to {max_value}"))),
    }
}

fn parse_temperature(meta: &ParseNestedMeta<'_>) -> Result<f64> {
    let literal: Lit = parse_value(meta)?;
    let temperature = match &literal {
        Lit::Float(float) => float.base10_parse().ok(),
        Lit::Int(integer) => integer.base10_parse().ok(),
        _ => None,
    };
    match temperature {
        Some(temperature @ 0.0..=2.0) => Ok(temperature),
        _ => Err(Error::new(literal.span(), "use a number from 0 to 2")),
    }
}
