//! One machine's part of a campaign.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

/// `I/N`: of every N units, the Ith.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    index: u16,
    count: u16,
}

impl Shard {
    pub fn count(self) -> u64 {
        self.count.into()
    }

    /// The number of the unit that this shard does at its `turn`, from 0.
    pub fn unit(self, turn: u64) -> u64 {
        turn.saturating_mul(self.count()).saturating_add(u64::from(self.index) - 1)
    }

    pub fn has(self, unit: u64) -> bool {
        self.unit(self.turn(unit)) == unit
    }

    pub(super) fn turn(self, unit: u64) -> u64 {
        unit / self.count()
    }
}

impl Default for Shard {
    fn default() -> Shard {
        Shard { index: 1, count: 1 }
    }
}

impl FromStr for Shard {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Shard> {
        let parse = |(index, count): (&str, &str)| {
            Some(Shard { index: index.trim().parse().ok()?, count: count.trim().parse().ok()? })
        };
        let shard = text.split_once('/').and_then(parse);
        shard
            .filter(|shard| (1..=shard.count).contains(&shard.index))
            .context("expected I/N, with I from 1 to N and N up to 65535")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

impl TryFrom<String> for Shard {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Shard> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> String {
        shard.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_take_every_unit_once() {
        let shards = ["1/3", "2/3", "3/3"].map(|text| text.parse::<Shard>().unwrap());
        let units: Vec<u64> = (0..4).flat_map(|turn| shards.map(|shard| shard.unit(turn))).collect();
        assert_eq!(units, Vec::from_iter(0..12));
        for bad in ["0/2", "3/2", "1/0", "1", "a/b", "-1/2", "1/2/3", ""] {
            assert!(bad.parse::<Shard>().is_err(), "{bad}");
        }
    }
}
