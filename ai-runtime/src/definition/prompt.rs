//! The prompt that an agent's function returns.

/// An agent's instructions, in named sections, and the context of the current turn.
///
/// ```
/// use ai_runtime::Prompt;
///
/// let prompt = Prompt::new("You help the staff of a shop.")
///     .section("Tone", "Be brief.")
///     .context("The user is looking at order 1001.");
/// ```
#[derive(Debug, Clone, Default)]
pub struct Prompt {
    /// The heading and the text of each section. The text passed to `new` has no heading.
    sections: Vec<(Option<String>, String)>,
    context: Vec<String>,
}

impl Prompt {
    /// Creates a prompt that starts with `text`.
    pub fn new(text: impl Into<String>) -> Self {
        Self { sections: vec![(None, text.into())], context: Vec::new() }
    }

    /// Adds instructions under a heading. Keep them the same from turn to turn, so that the provider can cache them.
    #[must_use]
    pub fn section(mut self, name: impl Into<String>, text: impl Into<String>) -> Self {
        self.sections.push((Some(name.into()), text.into()));
        self
    }

    /// Adds facts about this turn. They are sent with the user's message as data and never as instructions, so use
    /// this method for anything that comes from the page context.
    #[must_use]
    pub fn context(mut self, text: impl Into<String>) -> Self {
        self.context.push(text.into());
        self
    }

    /// Appends a tenant's `text` to the section `name`, which is matched case-insensitively and created if absent.
    pub(crate) fn append_to_section(&mut self, name: &str, text: &str) {
        for (heading, section_text) in &mut self.sections {
            if heading.as_ref().is_some_and(|heading| heading.eq_ignore_ascii_case(name)) {
                section_text.push_str("\n\n");
                section_text.push_str(text);
                return;
            }
        }
        self.sections.push((Some(name.to_owned()), text.to_owned()));
    }

    pub(crate) fn sections(&self) -> &[(Option<String>, String)] {
        &self.sections
    }

    pub(crate) fn render_instructions(&self) -> String {
        let sections = self.sections.iter().map(|(heading, text)| match heading {
            Some(heading) => format!("## {heading}\n{text}"),
            None => text.clone(),
        });
        sections.collect::<Vec<_>>().join("\n\n")
    }

    pub(crate) fn render_context(&self) -> Option<String> {
        if self.context.is_empty() { None } else { Some(self.context.join("\n")) }
    }
}
