//! Text for people and JSON for programs.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use serde::Serialize;

pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const CAUTION: Style = AnsiColor::Yellow.on_default();
pub const FAINT: Style = Style::new().dimmed();
pub const STRONG: Style = Style::new().bold();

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

/// Aligned columns. Each row has a style.
pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl Iterator<Item = (Style, [String; N])>,
) -> Vec<String> {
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
