//! Code generation for `#[ai_agent]`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;

use super::{
    expand_definition, expand_description, expand_location, expand_option,
    handler::{create_returned_ident, expand_call, expand_dependencies},
    resolve_runtime_path,
};
use crate::{
    agent::{Agent, AgentOptions, MutationPolicy},
    function::Function,
    parameter::Argument,
};

pub(crate) fn expand_agent(agent: &Agent) -> TokenStream {
    let function = &agent.function;
    let runtime = resolve_runtime_path();
    let ident = function.ident();
    let id = &agent.identity.id;
    let location = expand_location(ident.span());
    let options = expand_agent_options(agent);
    let tools = expand_tool_refs(&agent.options);
    let prompt = expand_prompt_handler(function);

    let page_type = function.arguments().next().map(|argument| &argument.ty);
    let page_codec = expand_option(page_type.map(|ty| quote!(__ai::create_page_codec::<#ty>())));
    let output_type = agent.options.output.as_ref();
    let output_codec = expand_option(output_type.map(|ty| quote!(__ai::create_output_codec::<#ty>())));
    let outputs_impl = output_type.map(|ty| quote!(impl #runtime::Outputs<#ty> for #ident {}));

    let scoped_items = quote! {
        impl #runtime::Agent for #ident {
            const ID: &'static str = #id;

            #[allow(unused_parens)]
            fn build_spec() -> __ai::AgentSpec {
                __ai::AgentSpec {
                    options: #options,
                    tools: #tools,
                    page: #page_codec,
                    output: #output_codec,
                    prompt: #prompt,
                    location: #location,
                }
            }
        }

        #outputs_impl

        __ai::inventory::submit!(__ai::AgentRef::new::<#ident>());
    };
    expand_definition(function, &scoped_items)
}

fn expand_agent_options(agent: &Agent) -> TokenStream {
    let AgentOptions { requires, suggestions, accepts, detached, code_mode, opt_in, .. } = &agent.options;
    let label = &agent.label;
    let description = expand_description(&agent.identity);
    let max_steps = expand_option(agent.options.max_steps);
    let model_options = expand_model_options(&agent.options);
    let policy_variant = match agent.options.mutations {
        MutationPolicy::ReadOnly => quote!(ReadOnly),
        MutationPolicy::ConfirmRequired => quote!(ConfirmRequired),
        MutationPolicy::AutoApprove => quote!(AutoApprove),
    };
    quote! {
        __ai::AgentOptions {
            label: #label,
            description: #description,
            requires: &[#(#requires),*],
            mutation_policy: __ai::MutationPolicy::#policy_variant,
            suggestions: &[#(#suggestions),*],
            accepts: &[#(#accepts),*],
            max_steps: #max_steps,
            detached: #detached,
            code_mode: #code_mode,
            opt_in: #opt_in,
            model: #model_options,
        }
    }
}

fn expand_model_options(options: &AgentOptions) -> TokenStream {
    let model = expand_option(options.model.as_ref());
    let temperature = expand_option(options.temperature);
    let max_output_tokens = expand_option(options.max_output_tokens);
    let reasoning = expand_option(options.reasoning.as_ref());
    quote! {
        __ai::ModelOptions {
            model: #model,
            temperature: #temperature,
            max_output_tokens: #max_output_tokens,
            reasoning: #reasoning,
        }
    }
}

fn expand_tool_refs(options: &AgentOptions) -> TokenStream {
    let is_read_only = options.mutations == MutationPolicy::ReadOnly;
    let constructor = if is_read_only { quote!(require_read_tool) } else { quote!(ToolRef::new) };
    // With parentheses, the compiler reports a plain function as "expected type" instead of as a const argument.
    let marker_types = options.tools.iter().map(|tool| quote_spanned!(tool.span()=> (#tool)));
    quote!(::std::vec![#(__ai::#constructor::<#marker_types>()),*])
}

/// A sync function also runs on the current task: building a prompt costs less than a switch to the blocking pool.
fn expand_prompt_handler(function: &Function) -> TokenStream {
    let dependencies = expand_dependencies(function);
    let call = expand_call(function, |Argument { ty, .. }| quote!(__input.take::<#ty>()?));
    let returned = create_returned_ident(function);
    quote! {
        __ai::Function::new(&#dependencies, |__injector, __transaction_slot, __input| {
            ::std::boxed::Box::pin(async move { #call __ai::IntoPrompt::into_prompt(#returned) })
        })
    }
}
