//! Text for people and JSON for programs.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use serde::Serialize;

pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const CAUTION: Style = AnsiColor::Yellow.on_default();
pub const FAINT: Style = Style::new().dimmed();
pub const STRONG: Style = Style::new().bold();

/// Enough for any object's name.
const MAX_CELL_CHARS: usize = 253;
/// A message may quote a user's value, which can be 256 KiB long.
const MAX_MESSAGE_CHARS: usize = 1000;
const MAX_LISTED: usize = 10;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

/// What a command has found.
pub trait Report: Serialize {
    fn lines(&self) -> Vec<String>;
    fn is_success(&self) -> bool;
}

impl Format {
    /// Returns whether the report is a success.
    pub fn print(self, report: &impl Report) -> anyhow::Result<bool> {
        let text = match self {
            Self::Text => report.lines().join("\n"),
            Self::Json => serde_json::to_string_pretty(report)?,
        };
        write(&(text + "\n"))?;
        Ok(report.is_success())
    }
}

/// Drops colour unless the output is a terminal. A reader that stops early, as `head` does, is no error.
pub fn write(text: &str) -> anyhow::Result<()> {
    match anstream::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Text from a file or a cluster must not steer the terminal, or pass for a line of ours.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

pub fn paint(style: Style, text: &str) -> String {
    format!("{style}{}{style:#}", printable(text))
}

/// `count(2, "error")` is "2 errors".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn or_dash(cell: &str) -> String {
    if cell.is_empty() { "-" } else { cell }.to_owned()
}

/// A length of time to about three digits, such as "85 ms" or "9.8 s".
pub fn duration(seconds: f64) -> String {
    match seconds {
        ..1.0 => format!("{:.0} ms", seconds * 1000.0),
        ..100.0 => format!("{seconds:.1} s"),
        _ => format!("{seconds:.0} s"),
    }
}

/// The first few, and how many others there are.
pub fn listed(items: &[String]) -> String {
    match items.split_at_checked(MAX_LISTED) {
        Some((first, rest @ [_, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ => items.join(", "),
    }
}

/// A message of a length that someone can read.
pub fn bounded(message: &str) -> String {
    shortened(message, MAX_MESSAGE_CHARS)
}

/// The middle goes, because a message begins with the field and ends with the fix.
fn shortened(text: &str, most: usize) -> String {
    let length = text.chars().count();
    if length <= most {
        return text.to_owned();
    }
    let half = (most - 1) / 2;
    text.chars().take(half).chain(['…']).chain(text.chars().skip(length - half)).collect()
}

/// Aligned columns. Each row has a style.
pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl Iterator<Item = (Style, [String; N])>,
) -> Vec<String> {
    let rows = rows.map(|(style, cells)| (style, cells.map(|cell| shortened(&cell, MAX_CELL_CHARS))));
    let rows: Vec<_> = [(STRONG, header.map(str::to_owned))].into_iter().chain(rows).collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|(_, cells)| cells[column].chars().count()).max().unwrap_or(0)
    });
    let line = |(style, cells): &(Style, [String; N])| {
        let padded: String =
            cells.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}   ")).collect();
        paint(*style, padded.trim_end())
    };
    rows.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_too_wide_to_pad_keeps_its_start_and_its_end() {
        let cell = format!("field: {}; the fix", "é".repeat(250_000));
        let lines = table(["DETAIL", "NEXT"], [(Style::new(), [cell, "next".to_owned()])].into_iter());
        assert!(lines[1].starts_with("field: é") && lines[1].ends_with("é; the fix   next"), "{}", lines[1]);
        assert!(lines.iter().all(|line| line.chars().count() < 300));
    }

    #[test]
    fn a_long_list_says_how_many_it_leaves_out() {
        let numbers = |count: u32| listed(&(1..=count).map(|it| it.to_string()).collect::<Vec<_>>());
        assert!(numbers(10).ends_with("9, 10") && numbers(12).ends_with("9, 10 and 2 more"));
    }
}
