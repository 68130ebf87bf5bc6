use crate::limits;

/// Why a program has no result. The model gets its text.
#[derive(Debug, thiserror::Error)]
pub(super) enum ProgramError {
    #[error("The program cannot be started: {0}")]
    Spawn(#[from] std::io::Error),
    #[error(transparent)]
    Engine(#[from] rquickjs::Error),
    #[error("The program's engine failed.")]
    EngineLost,
    #[error("What the program gave cannot be read: {0}")]
    MalformedReport(#[from] serde_json::Error),
    #[error("The program gave {0} bytes, and the limit is {max}. Return less.", max = limits::MAX_RESULT_BYTES)]
    OutputTooLarge(usize),
    #[error("The program waits for a promise that nothing will settle.")]
    Deadlock,
    #[error(
        "The program computed for more than {:?}, and was stopped. Look for an endless loop.",
        limits::MAX_CODE_CPU_TIME
    )]
    CpuTimeExceeded,
    #[error("The program needed more than {} MiB of memory, and was stopped.", limits::MAX_CODE_MEMORY_BYTES >> 20)]
    OutOfMemory,
    /// An uncaught exception.
    #[error("{0}")]
    Thrown(String),
}
