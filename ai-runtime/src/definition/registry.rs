//! The definitions that are linked into the program.

use std::{
    any::TypeId,
    collections::{HashMap, HashSet},
    sync::Arc,
};

use super::{AgentDef, AgentRef, AgentSelection, ToolDef, ToolRef};

/// The selected agents and tools. Both lists are sorted by id, because link order varies between builds.
pub(crate) struct Registry {
    pub(crate) agents: Vec<Arc<AgentDef>>,
    pub(crate) tools: Vec<Arc<ToolDef>>,
}

impl Registry {
    /// Collects the definitions in `selection`, and every tool that a selected agent lists.
    pub(crate) fn collect(selection: &AgentSelection) -> Self {
        let mut tool_cache = ToolCache::default();
        let mut opt_in_tools = HashSet::new();
        let mut agents = Vec::new();
        for agent in inventory::iter::<AgentRef>() {
            let spec = (agent.build_spec)();
            if spec.options.opt_in {
                opt_in_tools.extend(spec.tools.iter().map(|tool| tool.marker_type));
            }
            if selection.contains_definition(agent.id, agent.marker_type, spec.options.opt_in) {
                let tools = tool_cache.resolve_tools(&spec.tools);
                agents.push(Arc::new(AgentDef::new(agent.id, spec, tools)));
            }
        }
        for tool in inventory::iter::<ToolRef>() {
            if selection.contains_definition(tool.id, tool.marker_type, opt_in_tools.contains(&tool.marker_type)) {
                tool_cache.get_or_build(tool);
            }
        }

        let mut tools: Vec<_> = tool_cache.tools_by_marker.into_values().collect();
        tools.sort_by(|left, right| left.id.cmp(&right.id).then(left.location.cmp(&right.location)));
        agents.sort_by(|left, right| left.id.cmp(&right.id).then(left.location.cmp(&right.location)));
        Self { agents, tools }
    }

    pub(crate) fn find_agent(&self, id: &str) -> Option<&Arc<AgentDef>> {
        let index = self.agents.binary_search_by(|agent| agent.id.as_str().cmp(id)).ok()?;
        self.agents.get(index)
    }
}

/// Builds each tool once, however many agents list it.
#[derive(Default)]
struct ToolCache {
    tools_by_marker: HashMap<TypeId, Arc<ToolDef>>,
}

impl ToolCache {
    fn get_or_build(&mut self, tool: &ToolRef) -> Arc<ToolDef> {
        let entry = self.tools_by_marker.entry(tool.marker_type);
        entry.or_insert_with(|| Arc::new(ToolDef::new(tool.id, (tool.build_spec)()))).clone()
    }

    /// The definitions of `tools` in order, without duplicates.
    fn resolve_tools(&mut self, tools: &[ToolRef]) -> Vec<Arc<ToolDef>> {
        let mut seen_markers = HashSet::new();
        let unique_tools = tools.iter().filter(|tool| seen_markers.insert(tool.marker_type));
        unique_tools.map(|tool| self.get_or_build(tool)).collect()
    }
}
