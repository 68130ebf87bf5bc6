//! Which of the linked definitions an application serves.

use std::{any::TypeId, collections::HashSet};

use super::{Agent, id::parse_module};

/// The agents and modules that a builder names. If it names none, everything that is not `opt_in` is selected.
#[derive(Default)]
pub(crate) struct AgentSelection {
    agents: HashSet<TypeId>,
    modules: Vec<String>,
    /// Selected in addition, without restricting the default selection.
    included_agents: HashSet<TypeId>,
}

impl AgentSelection {
    pub(crate) fn add_agent<A: Agent>(&mut self) {
        self.agents.insert(TypeId::of::<A>());
    }

    pub(crate) fn add_module(&mut self, module: String) {
        self.modules.push(module);
    }

    pub(crate) fn include_agent<A: Agent>(&mut self) {
        self.included_agents.insert(TypeId::of::<A>());
    }

    pub(super) fn modules(&self) -> &[String] {
        &self.modules
    }

    pub(super) fn contains_definition(&self, id: &str, marker_type: TypeId, is_opt_in: bool) -> bool {
        let is_unrestricted = self.agents.is_empty() && self.modules.is_empty();
        (is_unrestricted && !is_opt_in)
            || self.included_agents.contains(&marker_type)
            || self.agents.contains(&marker_type)
            || self.modules.iter().any(|module| module == parse_module(id))
    }
}
