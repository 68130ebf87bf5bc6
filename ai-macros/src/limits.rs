//! The limits that are checked both at compile time and at run time.
//!
//! They are defined here because the macros need their values for error messages, and cannot depend on `ai-runtime`. A
//! proc-macro crate cannot export constants, so other crates read them with `max_steps!()` and `max_wire_name_bytes!()`.

/// The highest step limit that can be configured.
pub(crate) const MAX_STEPS: u32 = 50;
/// The longest tool name that every provider accepts.
pub(crate) const MAX_WIRE_NAME_BYTES: usize = 64;
