"""Access to the host: files, processes, git, toolchains and the console."""
