//! Runnable examples.

pub mod file_store;

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../../docs/formats.md")]
struct Formats;

/// Each row of the cookbook in `docs/formats.md` prints the serial that it shows, and reads it back.
///
/// ```
/// use sequence_core::testing::ManualClock;
///
/// fn main() -> Result<(), Box<dyn std::error::Error>> {
///     let page = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/formats.md"));
///     let table = page.lines().skip_while(|line| !line.starts_with("| For |")).skip(2);
///     let rows: Vec<_> = table.take_while(|line| line.starts_with('|')).collect();
///     assert!(!rows.is_empty());
///     for row in rows {
///         let cells: Vec<_> = row.split('|').map(|cell| cell.trim().trim_matches('`')).collect();
///         let ["", _, format, rules, serial, ""] = cells[..] else { panic!("{row}") };
///         let folder = tempfile::tempdir()?;
///         let mut loader = sequence_config::Loader::new()
///             .clock(ManualClock::new("2026-12-25T09:00Z".parse()?).clock())
///             .set("sequence.impl", "sqlite")
///             .set("sequence.sqlite.path", folder.path().join("sequence.db").display())
///             .set("sequence.time_zone", "UTC")
///             .set("sequence.scramble_key", "2B7E151628AED2A6ABF7158809CF4F3C")
///             .set("sequence.modules.order.format", format);
///         for (key, value) in rules.split_whitespace().map(|rule| rule.split_once('=').expect(row)) {
///             loader = loader.set(format!("sequence.modules.order.{key}"), value);
///         }
///         let sequence = loader.open_blocking()?;
///         assert_eq!(sequence.generate("order", "A")?, serial, "{row}");
///         sequence.parse("order", serial)?;
///         sequence.shutdown()?;
///     }
///     Ok(())
/// }
/// ```
#[cfg(doctest)]
struct Cookbook;

#[cfg(doctest)]
#[doc = include_str!("../../docs/definitions.md")]
struct Definitions;

#[cfg(doctest)]
#[doc = include_str!("../../docs/writing-a-backend.md")]
struct WritingABackend;

#[cfg(doctest)]
#[doc = include_str!("../../docs/snowflake.md")]
struct Snowflake;

#[cfg(doctest)]
#[doc = include_str!("../../docs/configuration.md")]
struct Configuration;

#[cfg(doctest)]
#[doc = include_str!("../../docs/gapless.md")]
struct Gapless;

#[cfg(doctest)]
#[doc = include_str!("../../docs/http.md")]
struct Http;

#[cfg(doctest)]
#[doc = include_str!("../../docs/guide-orders.md")]
struct GuideToOrders;
