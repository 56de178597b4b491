//! Runs a group of launches as one graph, by rewriting a cached chain of that many nodes.

use super::Result;
use super::launch::Launch;
use super::nodes::Nodes;
use super::stream::Stream;

/// The longest group. A loop of up to six kernels finds each one in the node that it had before,
/// and new arguments alone cost a sixth of a new function or grid.
pub const LONGEST: usize = 60;
const CACHED: usize = 8;

struct Chain {
    nodes: Nodes,
    /// What each node does at present.
    launches: Vec<Launch>,
}

/// The chains of one stream. Runs of one graph never overlap, so streams cannot share them.
#[derive(Default)]
pub struct Chains {
    /// Least recently used first.
    cached: Vec<Chain>,
    /// A bit for each length that has been asked for.
    wanted: u64,
}

impl Chains {
    /// Runs all of `group` and empties it, or runs none of it and leaves it for plain launches.
    pub fn run(&mut self, group: &mut Vec<Launch>, stream: &Stream) {
        let len = group.len();
        let cached = self
            .cached
            .iter()
            .position(|chain| chain.launches.len() == len);
        // Building costs more than it saves on one run, so a short length has to come twice.
        let worthwhile = len == LONGEST || (len > 1 && self.wanted & (1 << len) != 0);
        self.wanted |= 1 << len;
        let ready = match cached {
            Some(index) => self.cached.remove(index).rewritten(group),
            None if worthwhile => Chain::build(group, stream),
            None => return,
        };
        // If the cause of a failure is real, the plain launches will meet and report it.
        let Ok(mut chain) = ready else { return };
        if chain.nodes.run(stream).is_ok() {
            std::mem::swap(&mut chain.launches, group);
            group.clear();
            if self.cached.len() == CACHED {
                self.cached.remove(0);
            }
            self.cached.push(chain);
        }
    }
}

impl Chain {
    fn build(group: &[Launch], stream: &Stream) -> Result<Self> {
        let mut nodes = Nodes::new(stream.device)?;
        group
            .iter()
            .try_for_each(|launch| nodes.add_launch(launch))?;
        Ok(Self {
            nodes: nodes.instantiate()?,
            launches: Vec::with_capacity(LONGEST),
        })
    }

    fn rewritten(mut self, group: &[Launch]) -> Result<Self> {
        for (index, (old, new)) in self.launches.iter().zip(group).enumerate() {
            if old != new {
                self.nodes.rewrite(index, new)?;
            }
        }
        Ok(self)
    }
}
