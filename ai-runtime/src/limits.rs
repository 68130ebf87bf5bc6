//! The fixed limits. Those that a host can change are in `config`.

use std::time::Duration;

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// The text of one user message.
pub(crate) const MAX_MESSAGE_BYTES: usize = 256 * KIB;
/// The page context of one message, as JSON.
pub(crate) const MAX_PAGE_CONTEXT_BYTES: usize = 64 * KIB;
/// A client-chosen id.
pub(crate) const MAX_ID_BYTES: usize = 128;
/// The reason for cancelling an action.
pub(crate) const MAX_REASON_BYTES: usize = 4 * KIB;
/// All sections of one prompt override.
pub(crate) const MAX_PROMPT_OVERRIDE_BYTES: usize = 64 * KIB;
/// A request body in which a client posts its whole history.
pub(crate) const MAX_HISTORY_BODY_BYTES: usize = 48 * MIB;
/// Any other request body.
pub(crate) const MAX_BODY_BYTES: usize = MIB;

/// One upload.
pub(crate) const MAX_UPLOAD_BYTES: usize = 25 * MIB;
/// How long an upload is kept while no message references it.
pub(crate) const UNATTACHED_FILE_TTL: Duration = Duration::from_hours(24);
pub(crate) const MAX_FILES_PER_MESSAGE: usize = 10;
/// An image or a PDF that is sent inline.
pub(crate) const MAX_INLINE_BYTES: usize = 4 * MIB;
/// All inline files of one request. In Base64 this stays below Gemini's limit of 20 MB.
pub(crate) const MAX_REQUEST_INLINE_BYTES: usize = 12 * MIB;

/// A tool's result or error, as sent to the model.
pub(crate) const MAX_RESULT_BYTES: usize = 32 * KIB;
/// A mutation's result, as stored with its action.
pub(crate) const MAX_STORED_RESULT_BYTES: usize = MIB;
/// All cards of one call.
pub(crate) const MAX_CARD_BYTES: usize = MIB;
/// One preview, as JSON.
pub(crate) const MAX_PREVIEW_BYTES: usize = 4 * MIB;
/// A response body from one of the host's routes.
pub(crate) const MAX_HOST_RESPONSE_BYTES: usize = 8 * MIB;
/// The arguments of one call, as JSON.
pub(crate) const MAX_ARGUMENT_BYTES: usize = MIB;
/// The parts of a posted message, and the messages of an import.
pub(crate) const MAX_LIST_ITEMS: usize = 10_000;
/// The messages that a client posts with a chat, of which only the last is used.
pub(crate) const MAX_REQUEST_MESSAGES: usize = 100_000;
/// Nested arrays and objects, in arguments and page context.
pub(crate) const MAX_NESTING_DEPTH: usize = 64;

/// The text, reasoning and arguments of one step, and any one event of a provider's stream.
pub(crate) const MAX_REPLY_BYTES: usize = 8 * MIB;
pub(crate) const MAX_CALLS_PER_STEP: usize = 128;
/// The revisions of one proposal. Loading its conversation reads the whole chain.
pub(crate) const MAX_REVISIONS: i64 = 20;
/// The highest step limit that can be configured. `ai-macros` defines it, because `#[ai_agent]` checks it too.
pub(crate) const MAX_STEPS: u32 = ai_macros::max_steps!();
/// A tool's name in a request to a provider. `ai-macros` defines it, because `#[ai_tool]` checks it too.
pub(crate) const MAX_WIRE_NAME_BYTES: usize = ai_macros::max_wire_name_bytes!();

/// The CPU time of one code-mode program, excluding waits for tools.
#[cfg(feature = "code-mode")]
pub(crate) const MAX_CODE_CPU_TIME: Duration = Duration::from_secs(2);
/// The heap of one code-mode program.
#[cfg(feature = "code-mode")]
pub(crate) const MAX_CODE_MEMORY_BYTES: usize = 64 * MIB;
/// The tool calls of one code-mode program.
#[cfg(feature = "code-mode")]
pub(crate) const MAX_CODE_CALLS: usize = 200;
