//! Finds Turnstone's own programs, library, weights and agents' source in a submission, by content.
//!
//! Every program and library of Turnstone's that can play has the trained weights inside it, whatever
//! it is called and however it was built or stripped. So a few bytes of those identify them all.

use std::collections::{BTreeSet, HashSet};
use std::io::Read;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use flate2::bufread::MultiGzDecoder;

use crate::Files;
use crate::archive::{Budget, Container, Entry, TarFile, ZipFile, is_tar};

/// Sixteen bytes from the start, the middle and the end of each file of weights that a release has had.
/// Add to these when weights are trained anew, and keep the old ones.
const WEIGHTS: &[u128] = &[
    // Tsuro's in 0.1.0.
    0x59f9b6fe29ff0dfe95058d040e0592f6,
    0x960422fe850090ff350217015f006bfe,
    0xcafc21ff1aff0bffa4fe020052fd8401,
    // Tsuro's in 0.1.1.
    0x37f94bfbafff8df53601a2f3f9028800,
    0xe0ff08004c001a00b1fa91f6f00356f8,
    0x47fd9bfd310237013a00d40014fe67ff,
    // Tsuro's since 0.2.0.
    0x6eff0602affd050051fab7ff1106d9ff,
    0xa8fb91017d02d600f7fe0103bfff89fd,
    0xc3fe66025aff4ff7fbfe23ffdb016401,
    // Tsuro's policy since 0.2.0.
    0xd804f10170fac9fe4e00c1f65602ab01,
    0x03ffacff02032f0022ff9d041cfc76fd,
    0xd1fbccf8a20cb214acf3dcf84805d70d,
    // Gomoku's since 0.1.1.
    0x96024dfa0d013701f0fedefea800f5ff,
    0x72fe14003204b2020afeb9fb7602d6fc,
    0x9cff4d01d6fe93ffa4ff5b00b20389fd,
];

/// A piece of the source of each of the agents' searches, without its white space. Those of earlier releases stay.
const SOURCE: &[&str] = &[
    "letmutlist=node.list.take().unwrap_or_else(||self.expander.known_moves(position));",
    "letsample=self.samples[ply%MAX_SEATS].into_iter().filter(|&kind|unseen.has(kind));",
    "|edge:&Edge|(self.deck.choice(&turn.view.hand,edge.oriented),edge.mean().into());",
    "SQUEEZE.fact([between,reachability.fatal[own_place].into(),elsewhere,first])",
    "self.expander.widen(position,&mutlist,width,MIN_WORTH/effort);",
    "expected.goes_out+=ifscored.safe{0.0}else{chance};",
    "letchosen=appeal/(appeal*(1.0-choice.weight)+whole_hand);",
    "SHORTFALL.fact([most_room-size,duel]),",
    "SQUEEZE.fact([between,own_ports.fatal.into(),elsewhere,first])",
    "lettoo_slow=grid.least_lacking(attacker).is_none_or(|marks|marks>moves_left);",
    "matching.as_ref().and_then(|matching|quick_answer(&gaps,&crossings,matching,cell));",
    "self.failures.get(attack.key).is_some_and(|threes|threes>attack.threes)",
    "letcost=ifevaluator.grid().tally(cell,mover).lacking(2)>0{PLY}else{cost};",
    "letreduction=DOUBT_REDUCTION*doubt+RANK_REDUCTION*(rankasf32).sqrt();",
    "self.after(keys,[mine,theirs],|this,keys|this.holds_purely(keys,counter));",
];

/// How many archives are opened, each inside the last. A gzip and the tar in it count as two.
const MOST_NESTING: usize = 8;

static FINGERPRINTS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let weights = WEIGHTS.iter().map(|bytes| bytes.to_be_bytes().to_vec());
    let source = SOURCE.iter().map(|text| text.as_bytes().to_vec());
    AhoCorasick::new(weights.chain(source)).expect("there are few fingerprints")
});

/// Which of the fingerprints something has, by their numbers.
type Found = BTreeSet<usize>;

/// The path of a file of Turnstone's own in a submission, or in what its build has left. What
/// comes from the staff's `library` does not count.
pub fn find_turnstone_file(
    submission: &Files,
    built: &Files,
    library: Option<&Files>,
) -> Option<String> {
    let mut seen: HashSet<&[u8]> =
        library.iter().flat_map(|files| files.iter()).map(|(_, bytes)| bytes).collect();
    let of_library: Found =
        seen.iter().flat_map(|bytes| fingerprints(bytes, &mut Budget::new(), 0)).collect();
    // A build may compile the library into the program.
    for (files, allowed) in [(submission, &Found::new()), (built, &of_library)] {
        let mut budget = Budget::new();
        for (path, bytes) in files.iter() {
            if seen.insert(bytes) && !fingerprints(bytes, &mut budget, 0).is_subset(allowed) {
                return Some(path.to_owned());
            }
        }
    }
    None
}

/// Whether a file is or contains one of Turnstone's own.
pub fn is_turnstone_file(bytes: &[u8]) -> bool {
    !fingerprints(bytes, &mut Budget::new(), 0).is_empty()
}

/// The fingerprints in a file, and if it is an archive in its files, as far as `budget` goes.
fn fingerprints(bytes: &[u8], budget: &mut Budget, nesting: usize) -> Found {
    let mut found: Found = match str::from_utf8(bytes) {
        Ok(text) => search(text.split_whitespace().collect::<String>().as_bytes()),
        Err(_) => search(bytes),
    };
    if nesting == MOST_NESTING {
        return found;
    }
    if bytes.starts_with(TarFile::GZIP_MAGIC) {
        found.extend(in_stream(&mut MultiGzDecoder::new(bytes), budget, nesting));
    } else if is_tar(bytes) {
        if let Ok((mut tar, entries)) = TarFile::open(bytes, budget) {
            found.extend(in_archive(&mut tar, &entries, budget, nesting));
        }
    // A zip is known by its end, since a script or a program may come before it.
    } else if let Ok((mut zip, entries)) = ZipFile::in_memory(bytes, &mut budget.clone()) {
        // One entry that cannot be read must not hide the others.
        for entry in entries.chunks(1) {
            found.extend(in_archive(&mut zip, entry, budget, nesting));
        }
    }
    found
}

fn search(bytes: &[u8]) -> Found {
    FINGERPRINTS.find_iter(bytes).map(|found| found.pattern().as_usize()).collect()
}

fn in_archive(
    archive: &mut dyn Container,
    entries: &[Entry],
    budget: &mut Budget,
    nesting: usize,
) -> Found {
    let mut found = Found::new();
    // A data file may only look like an archive, so damage is no error here.
    let _ = archive.read(entries, &mut |_, content| {
        found.extend(in_stream(content, budget, nesting));
        Ok(())
    });
    found
}

/// Searches as much of a stream as can be read and paid for.
fn in_stream(stream: &mut dyn Read, budget: &mut Budget, nesting: usize) -> Found {
    let mut bytes = Vec::new();
    let _ = stream.take(budget.bytes_left()).read_to_end(&mut bytes);
    let _ = budget.spend_bytes(bytes.len() as u64);
    fingerprints(&bytes, budget, nesting + 1)
}
