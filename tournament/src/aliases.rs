//! Aliases, such as Amber Wren, which stand for students' names in an anonymous tournament.
//!
//! Any two students may meet in a match, so a first word is repeated only after all have been used.

use std::collections::{HashMap, HashSet};

use rand::seq::{IndexedRandom, SliceRandom};
use turnstone_protocol::names::fold;

const FIRST_WORDS: &str = "
    Acacia Agate Agile Alder Almond Alpine Amber Apple Apricot April Arctic Aspen Aster August
    Aurora Autumn Azure Bamboo Banjo Barley Basalt Basil Bay Beach Beacon Berry Beryl Birch Bold
    Bracken Bramble Brass Brave Breeze Bridge Bright Brisk Bronze Brook Cactus Calm Candle
    Canvas Canyon Cape Caramel Castle Cavern Cedar Cello Cheerful Cherry Chestnut Chrome
    Cinnamon Clever Cliff Cloud Clover Coastal Cobalt Cocoa Comet Compass Copper Coral Cosmic
    Cotton Cove Creek Crimson Crystal Curious Cyan Cypress Dahlia Daisy Daring Dawn Delta Denim
    Desert Diamond Drum Dune Dusk Eager Earnest Echo Eclipse Elm Ember Emerald Evening Fearless
    Fennel Fern Fiddle Field Fjord Flint Flute Forest Friendly Frost Gale Gallant Garden Garnet
    Gentle Ginger Glacier Glade Golden Graceful Granite Grove Happy Harbour Hardy Harp Hazel
    Heath Heather Highland Hill Holly Honest Honey Humble Indigo Iris Iron Island Ivory Ivy Jade
    Jasmine Jasper Jolly Jungle Juniper Keen Khaki Kind Kite Lagoon Lake Lantern Larch Laurel
    Lemon Lilac Lime Linden Linen Lively Lotus Loyal Lucky Lunar Lupin Magenta Mango Maple
    Marble Maroon Marsh Mauve Meadow Melon Merry Mesa Meteor Midnight Mighty Mint Misty Monsoon
    Moor Morning Mosaic Moss Mountain Myrtle Navy Nebula Nettle Nickel Nimble Noble Noon Nova
    Nutmeg Oak Oasis Ocean Ochre Olive Onyx Opal Orbit Orchard Orchid Papaya Paper Patient Peach
    Pearl Pebble Pecan Pepper Pewter Piano Pine Platinum Playful Plucky Plum Polar Pond Poplar
    Poppy Prairie Prism Proud Purple Quartz Quick Quiet Quince Rainbow Rapid Reed Reef Regal
    Ribbon Ridge River Rocket Rowan Ruby Russet Sable Saffron Sage Sapphire Satin Savanna
    Scarlet Sepia Serene Sesame Sharp Shore Silent Silver Slate Sleek Snowy Solar Spring Spruce
    Starry Steady Steel Steppe Stormy Sturdy Summer Summit Sunrise Swift Tawny Teal Thistle
    Thunder Thyme Tidal Tidy Topaz Tower Tropic Trumpet Tulip Tundra Twilight Umber Valiant
    Valley Vanilla Velvet Violet Vivid Volcano Voyage Walnut Warm Wheat Willow Winter Wise Witty
    Woodland Yew Zenith Zephyr Zinc";
const BIRDS: [&str; 24] = [
    "Avocet", "Bittern", "Curlew", "Dunlin", "Egret", "Falcon", "Finch", "Gannet", "Godwit",
    "Grebe", "Heron", "Ibis", "Kestrel", "Lapwing", "Magpie", "Osprey", "Petrel", "Plover",
    "Puffin", "Raven", "Snipe", "Stork", "Tern", "Wren",
];

/// Draws aliases that differ from each other, and from the names that are already taken.
pub(crate) struct AliasPool {
    /// The folded names and aliases that are in use.
    taken: HashSet<String>,
    /// The first words for the next aliases, in a random order.
    first_words: Vec<&'static str>,
}

impl AliasPool {
    /// `taken` has the folded names and aliases that are in use.
    pub(crate) fn new(taken: HashSet<String>) -> Self {
        Self { taken, first_words: Vec::new() }
    }

    pub(crate) fn draw(&mut self) -> String {
        loop {
            if self.first_words.is_empty() {
                self.first_words = self.least_used_words();
            }
            let first = self.first_words.pop().unwrap_or_default();
            let candidates = BIRDS.map(|bird| format!("{first} {bird}"));
            let free: Vec<&String> =
                candidates.iter().filter(|alias| !self.taken.contains(&fold(alias))).collect();
            let alias = match free.choose(&mut rand::rng()) {
                Some(&alias) => alias.clone(),
                None => format!("{} {}", candidates[0], rand::random_range(2..10_000)),
            };
            if self.taken.insert(fold(&alias)) {
                return alias;
            }
        }
    }

    fn least_used_words(&self) -> Vec<&'static str> {
        let mut uses: HashMap<&str, usize> = HashMap::new();
        for first in self.taken.iter().filter_map(|name| name.split(' ').next()) {
            *uses.entry(first).or_default() += 1;
        }
        let uses_of = |word: &str| uses.get(fold(word).as_str()).copied().unwrap_or(0);
        let fewest = FIRST_WORDS.split_whitespace().map(uses_of).min();
        let mut words: Vec<&str> =
            FIRST_WORDS.split_whitespace().filter(|word| Some(uses_of(word)) == fewest).collect();
        words.shuffle(&mut rand::rng());
        words
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_word(alias: &str) -> String {
        fold(alias.split(' ').next().unwrap())
    }

    #[test]
    fn in_a_class_of_300_no_new_alias_repeats_a_first_word() {
        let stored = ["amber wren", "amber finch", "teal ibis 42"].map(String::from);
        let mut pool = AliasPool::new(stored.into());
        let words: HashSet<String> = (0..300).map(|_| first_word(&pool.draw())).collect();
        assert_eq!(words.len(), 300);
        assert!(!words.contains("amber") && !words.contains("teal"));
    }

    #[test]
    fn aliases_stay_different_after_every_pair_of_words_is_used() {
        let count = FIRST_WORDS.split_whitespace().count() * BIRDS.len() + 100;
        let mut pool = AliasPool::new(HashSet::new());
        let aliases: HashSet<String> = (0..count).map(|_| pool.draw()).collect();
        assert_eq!(aliases.len(), count);
    }
}
