//! What could make a SQLite file repeat a number.

use std::path::Path;

use sequence_core::report::Finding;

use super::connection::Database;

pub(super) fn examine(database: &Database) -> rusqlite::Result<Vec<Finding>> {
    let path = &database.path;
    let verdict: String = database.connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    let synchronous: i64 = database.connection.query_row("PRAGMA synchronous", [], |row| row.get(0))?;
    let journal: String = database.connection.query_row("PRAGMA journal_mode", [], |row| row.get(0))?;
    let mounts = std::fs::read_to_string("/proc/self/mounts").unwrap_or_default();
    let real = path.canonicalize().unwrap_or_else(|_| path.clone());

    let mut findings = vec![
        match verdict.as_str() {
            "ok" => Finding::ok("integrity", format!("{path:?} is sound")),
            _ => Finding::danger(
                "integrity",
                format!("{path:?} is damaged: {verdict}"),
                "move it away, and `raise` each counter above its last number in a new file",
            ),
        },
        judge_commits(&journal, synchronous),
        judge_mount(mount(&mounts, &real)),
    ];
    #[cfg(unix)]
    if real.metadata().is_ok_and(|file| std::os::unix::fs::MetadataExt::nlink(&file) > 1) {
        findings.push(Finding::danger(
            "links",
            "the file has a second name (a hard link), and each name gets a log of its own",
            "remove the other name",
        ));
    }
    findings.push(Finding::ok(
        "scope",
        "numbers are unique among the processes that share this file; after restoring a backup, `raise` each counter",
    ));
    Ok(findings)
}

fn judge_commits(journal: &str, synchronous: i64) -> Finding {
    match (journal, synchronous) {
        (_, ..2) => {
            Finding::danger("crash", "commits are not synced", "build SQLite without options that turn syncs off")
        }
        ("wal", _) => Finding::ok("crash", "each commit is synced before its numbers are handed out"),
        _ => Finding::unknown(
            "crash",
            format!("can't tell whether a commit survives a crash under the journal mode {journal}"),
            "keep other programs from changing the mode from wal",
        ),
    }
}

/// The type and options of the innermost mount that holds `path`, from a table in the form of `fstab`.
fn mount<'a>(mounts: &'a str, path: &Path) -> Option<(&'a str, &'a str)> {
    let holding = mounts.lines().filter_map(|line| {
        let mut fields = line.split(' ').skip(1);
        let (folder, kind, options) = (fields.next()?.replace("\\040", " "), fields.next()?, fields.next()?);
        path.starts_with(&folder).then_some((folder.len(), (kind, options)))
    });
    holding.max_by_key(|(depth, _)| *depth).map(|(_, mount)| mount)
}

fn judge_mount(mount: Option<(&str, &str)>) -> Finding {
    let (kind, options) = mount.unwrap_or(("a file system that this system does not name", ""));
    let danger = |why: &str, fix: &str| Finding::danger("disk", format!("the file is on {kind}, {why}"), fix);
    let unknown = |why: &str, fix: &str| Finding::unknown("disk", format!("the file is on {kind}, {why}"), fix);
    match kind {
        "tmpfs" | "ramfs" => danger("which a reboot empties", "put it on a disk"),
        "overlay" => danger("which is lost with its container", "put it on a volume"),
        "nfs" | "nfs4" | "cifs" | "smb3" | "ceph" | "fuse.sshfs" | "fuse.glusterfs" => {
            danger("where hosts don't see each other's latest commits", "put it on a local disk, or use postgres")
        }
        _ if options.split(',').any(|option| option.ends_with("nobarrier") || option == "barrier=0") => unknown(
            "mounted without barriers, so a sync may not reach the disk",
            "mount it with barriers, unless the disk's cache survives a power cut",
        ),
        "ext4" | "xfs" | "btrfs" => Finding::ok("disk", format!("the file is on {kind}")),
        _ => unknown(
            "and doctor can't tell whether its locks and syncs hold",
            "check that it is a local disk, that no other host uses the file, and that syncs are not turned off",
        ),
    }
}

#[cfg(test)]
mod tests {
    use sequence_core::report::Severity;

    use super::*;

    #[test]
    fn the_innermost_mount_decides() {
        let mounts = "overlay / overlay rw 0 0\n/dev/sda /data ext4 rw 0 0\nfiler:/x /data/my\\040share nfs4 rw 0 0\n";
        let severity = |path: &str| judge_mount(mount(mounts, path.as_ref())).severity;
        assert_eq!(severity("/data/sequence.db"), Severity::Ok);
        assert_eq!(severity("/data/my share/sequence.db"), Severity::Danger);
        assert_eq!(severity("/database/sequence.db"), Severity::Danger);
    }

    #[test]
    fn what_is_not_recognised_is_unknown() {
        for mounts in ["", "host / virtiofs rw 0 0", "s3 / fuse.s3fs rw 0 0", "/dev/sda / ext4 rw,nobarrier 0 0"] {
            assert!(judge_mount(mount(mounts, "/data/sequence.db".as_ref())).unknown, "{mounts}");
        }
        assert!(judge_commits("memory", 2).unknown);
    }
}
