/// One side of a diff.
pub(super) struct DiffInput<'a> {
    pub(super) label: &'a str,
    pub(super) text: &'a str,
}

pub(super) fn format_unified_diff(old: DiffInput<'_>, new: DiffInput<'_>) -> String {
    similar::TextDiff::from_lines(old.text, new.text).unified_diff().header(old.label, new.label).to_string()
}
