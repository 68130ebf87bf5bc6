//! Startup validation of the mistakes that an attribute macro cannot detect.

use std::{
    any::TypeId,
    collections::{BTreeSet, HashMap, HashSet},
};

use super::{
    AgentDef, AgentSelection, Dependency, DependencyKind, Function, Registry, SourceLocation, ToolDef, id::parse_module,
};
use crate::schema::InputSchema;

/// The types that can be injected.
pub(crate) struct AvailableDependencies {
    /// The types that a function can borrow as `&T`.
    pub(crate) shared_types: HashSet<TypeId>,
    /// The transaction of the host's database, if the store is in it.
    pub(crate) transaction_type: Option<TypeId>,
    /// The client of the host's routes, whose writes are outside the transaction.
    pub(crate) host_api_type: TypeId,
}

/// Validates the dependencies, schemas and ids of every definition in `registry`, and the modules in `selection`.
///
/// Returns one message for each error. Those about a definition start with its file and line, and are in that order.
pub(crate) fn validate_dependencies(
    registry: &Registry,
    selection: &AgentSelection,
    available: &AvailableDependencies,
) -> Vec<String> {
    let mut validator = Validator { available, errors: BTreeSet::new() };
    for tool in &registry.tools {
        validator.check_tool(tool);
    }
    for agent in &registry.agents {
        validator.check_agent(agent);
    }
    validator.check_unique_tool_names(registry);
    validator.check_unique_agent_ids(registry);

    let mut messages = validator.into_messages();
    for module in selection.modules() {
        if !contains_module(registry, module) {
            messages.push(format!(
                "the module `{module}` has no tool or agent: check its name, and that `include_modules!()` links its crate"
            ));
        }
    }
    messages
}

fn contains_module(registry: &Registry, module: &str) -> bool {
    registry.tools.iter().any(|tool| parse_module(&tool.id) == module)
        || registry.agents.iter().any(|agent| agent.module() == module)
}

struct Validator<'a> {
    available: &'a AvailableDependencies,
    errors: BTreeSet<(SourceLocation, String)>,
}

impl Validator<'_> {
    const DUPLICATE_HINT: &'static str = "rename one, or set `module = \"…\"`";

    fn check_tool(&mut self, tool: &ToolDef) {
        let id = &tool.id;
        let tool_dependencies = tool.handler.dependencies();
        let preview_dependencies = tool.preview.as_ref().map_or_default(Function::dependencies);
        self.check_availability(id, tool_dependencies);
        self.check_availability(id, preview_dependencies);
        self.check_schema(&format!("`{id}`"), &tool.input, tool.location);

        if tool.handler.uses_transaction() {
            self.check_transaction_conflicts(id, tool_dependencies);
        }
        // On confirm, the preview runs again inside the tool's transaction.
        if tool.handler.uses_transaction() || tool.preview.as_ref().is_some_and(Function::uses_transaction) {
            self.check_transaction_conflicts(id, preview_dependencies);
        }
    }

    fn check_agent(&mut self, agent: &AgentDef) {
        let id = &agent.id;
        self.check_availability(id, agent.prompt.dependencies());
        if agent.options.code_mode && cfg!(not(feature = "code-mode")) {
            self.report_error(agent.location, format!("`{id}` needs ai-runtime's feature `code-mode`"));
        }
        if let Some(output) = &agent.output {
            self.check_schema(&format!("the output of `{id}`"), &output.input, agent.location);
        }
        if let Some(page) = &agent.page {
            self.check_schema(&format!("the page context of `{id}`"), page, agent.location);
        }
    }

    fn check_schema(&mut self, subject: &str, input: &InputSchema, location: SourceLocation) {
        if let Some(error) = input.schema_error() {
            self.report_error(location, format!("{subject} has a schema that cannot be used: {error}"));
        }
    }

    fn check_availability(&mut self, id: &str, dependencies: &[Dependency]) {
        for dependency in dependencies {
            if let Some(problem) = self.describe_unavailable(dependency) {
                self.report_error(dependency.location, format!("`{id}` borrows {problem}"));
            }
        }
    }

    /// Names `dependency` and why it cannot be injected, or returns `None` if it can.
    fn describe_unavailable(&self, dependency: &Dependency) -> Option<String> {
        let type_name = dependency.type_name;
        if dependency.is_transaction() {
            return match self.available.transaction_type {
                Some(transaction_type) if transaction_type == dependency.type_id => None,
                Some(_) => Some(format!("`{type_name}`, but the pool given to `.store(pool)` is of another driver")),
                None => Some("a transaction, which needs the host's database: call `.store(pool)`".to_owned()),
            };
        }
        if self.available.shared_types.contains(&dependency.type_id) {
            return None;
        }
        Some(format!(
            "`{type_name}`, which nothing provides: call `.provide(value)`, or `.per_caller::<T>()` if each caller \
             brings one"
        ))
    }

    /// Reports the `dependencies` of a function in a transaction that reach the database through another connection.
    fn check_transaction_conflicts(&mut self, id: &str, dependencies: &[Dependency]) {
        for dependency in dependencies {
            if dependency.kind == DependencyKind::Pool || dependency.type_id == self.available.host_api_type {
                let message = format!(
                    "`{id}` borrows `{}` beside the transaction: its work would not commit with the transaction, and \
                     could wait for its lock. Use one or the other",
                    dependency.type_name
                );
                self.report_error(dependency.location, message);
            }
        }
    }

    fn check_unique_tool_names(&mut self, registry: &Registry) {
        let mut tools_by_wire_name = HashMap::new();
        for tool in &registry.tools {
            let Some(previous) = tools_by_wire_name.insert(&tool.wire_name, tool) else { continue };
            let duplicate =
                if previous.id == tool.id { "id".to_owned() } else { format!("wire name, `{}`,", tool.wire_name) };
            let message = format!(
                "the tool `{}` has the same {duplicate} as `{}` at {}: {}",
                tool.id,
                previous.id,
                previous.location,
                Self::DUPLICATE_HINT
            );
            self.report_error(tool.location, message);
        }
    }

    fn check_unique_agent_ids(&mut self, registry: &Registry) {
        let mut locations_by_id = HashMap::new();
        for agent in &registry.agents {
            let id = &agent.id;
            let Some(previous_location) = locations_by_id.insert(id, agent.location) else { continue };
            let message =
                format!("the agent `{id}` has the same id as `{id}` at {previous_location}: {}", Self::DUPLICATE_HINT);
            self.report_error(agent.location, message);
        }
    }

    fn report_error(&mut self, location: SourceLocation, message: String) {
        self.errors.insert((location, message));
    }

    fn into_messages(self) -> Vec<String> {
        self.errors.into_iter().map(|(location, message)| format!("{location}: {message}")).collect()
    }
}
