//! Samples by figure and contender, printed as medians, spreads and ratios.

use std::fmt;

#[derive(Default)]
pub struct Table {
    /// In the order of their first samples.
    cells: Vec<Cell>,
    /// The ratios that the run is for, which are printed last.
    headlines: Vec<(String, f64)>,
}

struct Cell {
    figure: String,
    contender: String,
    /// Sorted, and never empty.
    samples: Vec<f64>,
}

impl Cell {
    fn median(&self) -> f64 {
        (self.samples[(self.samples.len() - 1) / 2] + self.samples[self.samples.len() / 2]) / 2.0
    }
}

impl Table {
    /// Also shows the sample at once, as a whole run is long.
    pub fn add(&mut self, figure: &str, contender: &str, sample: f64) {
        eprintln!("  {figure}, {contender}: {sample:.3}");
        match self.cells.iter_mut().find(|cell| cell.figure == figure && cell.contender == contender) {
            Some(cell) => cell.samples.insert(cell.samples.partition_point(|held| *held < sample), sample),
            None => self.cells.push(Cell {
                figure: figure.into(),
                contender: contender.into(),
                samples: vec![sample],
            }),
        }
    }

    /// The median of a figure's second contender over that of its first.
    pub fn ratio(&self, figure: &str) -> Option<f64> {
        let mut medians = self.cells.iter().filter(|cell| cell.figure == figure).map(Cell::median);
        let first = medians.next()?;
        Some(medians.next()? / first)
    }

    /// Singles out one contender's median over another's, if both took part. Of several contenders whose names
    /// start alike, the one with the lowest median counts.
    pub fn headline(&mut self, figure: &str, contender: &str, base: &str) {
        let lowest = |name: &str| {
            let cells = self.cells.iter().filter(|it| it.figure == figure && it.contender.starts_with(name));
            cells.map(Cell::median).reduce(f64::min)
        };
        if let Some((over, under)) = lowest(contender).zip(lowest(base)) {
            self.headlines.push((format!("{figure}: {contender} over {base}"), over / under));
        }
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "| Figure | Contender | Median | Range | Runs | Over the first |\n|---|---|---|---|---|---|"
        )?;
        let is_first = |(at, cell): &(usize, &Cell)| {
            self.cells[..*at].iter().all(|earlier| earlier.figure != cell.figure)
        };
        for (_, first) in self.cells.iter().enumerate().filter(is_first) {
            for cell @ Cell { figure, contender, samples } in
                self.cells.iter().filter(|cell| cell.figure == first.figure)
            {
                let (median, runs) = (cell.median(), samples.len());
                let ratio = if first.median() > 0.0 {
                    format!("{:.2}", median / first.median())
                } else {
                    String::new()
                };
                let range = format!("{:.2} to {:.2}", samples[0], samples[runs - 1]);
                writeln!(f, "| {figure} | {contender} | {median:.2} | {range} | {runs} | {ratio} |")?;
            }
        }
        if !self.headlines.is_empty() {
            writeln!(f, "\n| Ratio of medians | |\n|---|---|")?;
        }
        self.headlines.iter().try_for_each(|(name, ratio)| writeln!(f, "| {name} | {ratio:.2} |"))
    }
}
