//! A temporary Postgres server.

use std::{
    env, fs,
    os::unix::{fs::MetadataExt, process::CommandExt},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::LazyLock,
};

/// Postgres does not run as root, so a root process starts it as this user.
const NOBODY_UID: u32 = 65534;

/// A server in a temporary directory, on a Unix socket. It stops when this process exits, even by a signal.
pub struct Postgres {
    directory: PathBuf,
    bin_directory: PathBuf,
    /// Stops the server and deletes `directory` when its stdin closes.
    cleanup_process: Child,
}

impl Postgres {
    /// Returns the server that all tests of this process share. It runs with `fsync = off`.
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Postgres> = LazyLock::new(|| Postgres::start("fsync = off"));
        &SHARED
    }

    /// Starts a server with `settings` appended to `postgresql.conf`.
    pub fn start(settings: &str) -> Self {
        let directory = tempfile::Builder::new().prefix("pg").tempdir().unwrap().keep();
        let bin_directory = find_bin_directory();
        if fs::metadata(&directory).unwrap().uid() == 0 {
            std::os::unix::fs::chown(&directory, Some(NOBODY_UID), Some(NOBODY_UID)).unwrap();
        }
        let mut cleanup_process = create_owner_command(&directory, Path::new("sh"));
        cleanup_process
            .args(["-c", r#"read _; "$1/pg_ctl" stop -D data -m immediate; rm -rf "$2""#, "sh"])
            .arg(&bin_directory)
            .arg(&directory);
        let cleanup_process = cleanup_process
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();

        let server = Self { directory, bin_directory, cleanup_process };
        server
            .run_program("initdb", &["-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "-N"]);
        let config_path = server.directory.join("data/postgresql.conf");
        let base_settings =
            format!("listen_addresses = ''\nport = 5432\nunix_socket_directories = '{}'", server.directory.display());
        let defaults = fs::read_to_string(&config_path).unwrap();
        fs::write(&config_path, format!("{defaults}{base_settings}\nmax_connections = 400\n{settings}\n")).unwrap();
        server.run_program("pg_ctl", &["start", "-D", "data", "-l", "log", "-w"]);
        server
    }

    /// Stops the server as a crash would, and returns when it has recovered.
    pub fn crash_and_restart(&self) {
        self.run_program("pg_ctl", &["restart", "-D", "data", "-l", "log", "-w", "-m", "immediate"]);
    }

    /// Writes the file `name` into the data directory, where the next restart reads it.
    pub fn write_data_file(&self, name: &str, content: &str) -> PathBuf {
        let file = self.directory.join("data").join(name);
        let owner = fs::metadata(&self.directory).unwrap();
        fs::write(&file, content).unwrap();
        std::os::unix::fs::chown(&file, Some(owner.uid()), Some(owner.gid())).unwrap();
        file
    }

    pub(crate) fn format_url(&self, database: &str) -> String {
        format!("postgres:///{database}?host={}&port=5432&user=postgres", self.directory.display())
    }

    fn run_program(&self, program: &str, arguments: &[&str]) {
        let output =
            create_owner_command(&self.directory, &self.bin_directory.join(program)).args(arguments).output().unwrap();
        let log = fs::read_to_string(self.directory.join("log")).unwrap_or_default();
        assert!(output.status.success(), "{program}: {}{log}", String::from_utf8_lossy(&output.stderr));
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.cleanup_process.wait().ok();
    }
}

fn create_owner_command(directory: &Path, program: &Path) -> Command {
    let mut command = Command::new(program);
    let owner = fs::metadata(directory).unwrap();
    if owner.uid() == NOBODY_UID {
        command.uid(NOBODY_UID).gid(NOBODY_UID);
    }
    command.current_dir(directory);
    command
}

/// Returns the directory of `initdb`: on the `PATH`, or else Debian's newest version, which is not on the `PATH`.
fn find_bin_directory() -> PathBuf {
    let mut debian_directories: Vec<_> = fs::read_dir("/usr/lib/postgresql")
        .into_iter()
        .flatten()
        .flatten()
        .map(|version| version.path().join("bin"))
        .collect();
    debian_directories.sort();
    let path = env::var_os("PATH").unwrap_or_default();
    let mut directories = env::split_paths(&path).chain(debian_directories.into_iter().rev());
    directories
        .find(|directory| directory.join("initdb").exists())
        .expect("these tests need Postgres installed, with `initdb` on the PATH")
}
