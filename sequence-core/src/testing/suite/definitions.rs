//! A module's rules, kept in the store and changed while it counts.

use super::case::{Case, Check, Checked, refused, same};
use crate::{Change, ErrorKind, Reset, Rules};

pub(super) const CHECKS: &[Check] =
    checks![a_definition_changes_beside_a_running_handle, a_long_definition_is_kept_whole];

async fn a_definition_changes_beside_a_running_handle(case: &Case<'_>) -> Checked {
    let (admin, running) = (case.open().await?, case.open().await?);
    let month = case.today().strftime("%Y%m").to_string();
    admin.define("m", Rules::new().format("A{date:%Y%m}-{seq:3}").reset(Reset::Monthly)).await?;
    same("the first serials", running.generate_many("m", "", 2).await?, [1, 2].map(|n| format!("A{month}-00{n}")))?;

    let changed = admin.define("m", Change::from(Rules::new().reset(Reset::Never)).if_version(1)).await?;
    let next = running.generate("m", "").await?;
    same("the serial after a change of reset", Some(&next), changed.next.as_ref())?;
    same("its number, less those skipped", running.parse("m", &next)?.number - changed.skipped, 3)?;

    let late = Change::from(Rules::new().format("B{seq}")).if_version(1);
    refused("a change that was meant for the version before", admin.define("m", late).await, ErrorKind::Conflict)
}

async fn a_long_definition_is_kept_whole(case: &Case<'_>) -> Checked {
    let admin = case.open().await?;
    let text = |letter: char| format!("{letter}; \"'\\订{}", "x".repeat(480));
    for letter in 'A'..='F' {
        admin.define("m", Rules::new().format(text(letter) + "{seq}").reset(Reset::Never)).await?;
    }
    same("the serial of the last version", case.open().await?.generate("m", "").await?, text('F') + "1")
}
