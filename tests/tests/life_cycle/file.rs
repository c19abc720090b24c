//! An export and its import, by the calls that the command makes. Only the CSV between them is left out.

use sequence_core::__private::{Exported, Pass, Row};
use sequence_core::{Error, Result, Sequence};

pub struct File {
    exported: Exported,
    rows: Vec<Row>,
}

impl File {
    pub async fn export(command: &Sequence) -> Result<File> {
        let (mut file, mut cursor) = (File { exported: command.begin_export().await?, rows: Vec::new() }, None);
        loop {
            let page = command.export_page(cursor).await?;
            file.rows.extend(page.entries.into_iter().map(|entry| Row::Copy(entry.key, entry.record)));
            cursor = page.next;
            if cursor.is_none() {
                // Redis lists its keys in another order on each run, and a seed must play the same every time.
                file.rows.sort_by_cached_key(|row| format!("{row:?}"));
                return Ok(file);
            }
        }
    }

    /// Below 100 percent of the rows, it is interrupted. Answers the refusals of single lines.
    pub async fn import(&self, command: &Sequence, percent: usize) -> Result<Vec<Error>> {
        let import = command.import(0);
        import.rows(self.rows.clone(), Pass::Check).await?;
        import.begin(&[self.exported], Pass::Write).await?;
        let answers = import.rows(self.rows[..self.rows.len() * percent / 100].to_vec(), Pass::Write).await?;
        if percent == 100 {
            import.finish().await?;
        }
        Ok(answers.into_iter().filter_map(Result::err).collect())
    }
}
