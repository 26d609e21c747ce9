//! Memory and locks by the names that the source gives them.
//!
//! An optimised build knows little of its variables, and debug info that describes them would slow
//! every build down. But it knows the column of each operation, and the source there says what is
//! operated on. So each statement that uses an address offers a *spelling* for it, and the object
//! gets the best of those. A static also has its symbol, and a heap block has its type and line.
//!
//! A wrong name is worse than none. An object that nothing spells for certain is left to a letter.
//!
//! | Module | Job |
//! |---|---|
//! | `source` | Reads expressions, calls and declarations |
//! | `spelling` | Picks the expression that an operation works on |
//! | `resolve` | Follows its variable through guards, references and parameters |
//! | `speller` | Does that once for each statement, and adds what debug info knows |
//! | `uses` | Chooses among the spellings of one address |
//! | `name` | Ranks spellings, and puts them in words |

mod name;
mod resolve;
mod source;
mod speller;
mod spelling;
mod uses;

use std::collections::BTreeMap;

use racefuzz_core::engine::{Op, Step};
use racefuzz_core::run::{End, Outcome, Unsearched};
use racefuzz_core::symbols::Statement;
use rustc_hash::FxHashMap;

use self::name::{Aspect, Distinction, Rank, Spelling};
pub use self::name::{bare, is_parker, letter};
pub use self::speller::{PrimitiveCall, Speller};
use self::uses::{Use, ends_block, has_object};

/// The names of the objects of one run, as they stand in a sentence. No two objects have the same.
#[derive(Default)]
pub struct Objects {
    /// The variables and locks at each address, in the order in which they have lived there.
    variables: BTreeMap<u64, Vec<Object>>,
    /// The heap blocks, and the stack frames that the run has ended, by their start.
    blocks: BTreeMap<u64, Object>,
}

struct Object {
    /// The statements that use it.
    statements: Vec<Statement>,
    /// The address after its last byte.
    end: u64,
    spelling: Option<Spelling>,
    name: Option<String>,
}

impl Object {
    fn new(uses: &[Use], spelling: Option<Spelling>) -> Self {
        let ends = uses.iter().map(|it| it.op.address.saturating_add(it.op.size.into()));
        let statements = uses.iter().map(|it| it.op.statement).collect();
        Self { statements, end: ends.max().unwrap_or(0), spelling, name: None }
    }
}

impl Objects {
    /// Names the objects of the run that has `outcome`, from its log or else from its trace.
    pub fn of(outcome: &Outcome, speller: &Speller<'_>) -> Self {
        let entries = outcome.log.as_ref().map_or(&[][..], |log| &log.entries);
        let events = outcome.trace.as_ref().filter(|_| entries.is_empty());
        // A task may be cancelled before a lock that it has asked for, and that nobody else takes.
        let slices = outcome.log.iter().flat_map(|log| &log.slices);
        let requests =
            slices.map(|it| (it.actor, it.pending)).filter(|(_, op)| op.kind.is_request());
        let steps = (requests.chain(entries.iter().map(|entry| (entry.actor, entry.op))))
            .chain(events.iter().flat_map(|it| &it.events).map(|event| (event.actor, event.op)));
        let load_address = outcome.trace.as_ref().map(|trace| trace.load_address);
        let mut objects = Self::used_by(steps, &outcome.end, load_address, speller);
        objects.spell_by_allocations(outcome, speller);
        objects.spell_by_blocks();
        objects.tell_apart();
        objects
    }

    /// The objects of these `steps`, as those spell them.
    fn used_by(
        steps: impl DoubleEndedIterator<Item = Step> + Clone,
        end: &End,
        load_address: Option<u64>,
        speller: &Speller<'_>,
    ) -> Self {
        let mut objects = Self::default();
        for (address, uses) in uses::by_address(steps, &final_steps(end), speller) {
            let (endings, uses): (Vec<_>, _) = uses.into_iter().partition(|it| ends_block(&it.op));
            if let Some(spelling) = endings.iter().find_map(|it| it.spelling.as_deref()) {
                objects.blocks.insert(address, Object::new(&endings, Some(spelling.clone())));
            }
            let global = load_address.and_then(|base| speller.global(address.checked_sub(base)?));
            let variable = |uses: Vec<Use>| {
                Object::new(&uses, with_symbol(uses::best_spelling(&uses), global.clone()))
            };
            let variables = uses::lifetimes(uses, speller).into_iter().map(variable).collect();
            objects.variables.insert(address, variables);
        }
        objects
    }

    /// The name of the object of `op`.
    pub fn name(&self, op: &Op) -> Option<&str> {
        let block = self.blocks.get(&op.address);
        if ends_block(op) {
            return block?.name.as_deref();
        }
        let variables = self.variables.get(&op.address).filter(|_| has_object(op))?;
        let own = variables.iter().rfind(|it| it.statements.contains(&op.statement));
        let name = own.map_or_else(|| self.name_at(op.address), |it| it.name.as_deref());
        name.or_else(|| block.filter(|block| is_heap(block))?.name.as_deref())
    }

    /// The name of what is at `address`, unless several things have been.
    pub fn name_at(&self, address: u64) -> Option<&str> {
        let mut names = self.variables.get(&address)?.iter().filter_map(|it| it.name.as_deref());
        let first = names.next();
        first.filter(|&first| names.all(|name| name == first))
    }

    /// The name of what a pointer to `address` stands for: a heap block rather than its first field.
    pub fn pointee(&self, address: u64) -> Option<&str> {
        let block = self.blocks.get(&address).filter(|block| is_heap(block));
        block.map_or_else(|| self.name_at(address), |block| block.name.as_deref())
    }

    /// Spells the heap blocks that a report may show a part of by their types and their lines.
    fn spell_by_allocations(&mut self, outcome: &Outcome, speller: &Speller<'_>) {
        // Once memory is reused, an address may be that of several blocks.
        let has_reused = outcome.unsearched.iter().any(|(gap, _)| *gap == Unsearched::ReusedMemory);
        let logged = outcome.log.iter().filter(|_| !has_reused).flat_map(|log| &log.allocations);
        let end = |block: &Op| block.address + u64::from(block.size);
        let is_used = |block: &&Op| {
            let mut inside =
                self.variables.range(block.address..end(block)).flat_map(|(_, all)| all);
            inside.any(|variable| !variable.statements.is_empty())
        };
        let misused = match &outcome.end {
            End::Freed { allocation: (_, block), .. } => Some(block),
            _ => None,
        };
        let mut known = FxHashMap::default();
        for block in logged.filter(is_used).chain(misused) {
            // The free knows the type even where the allocation is deep inside a call.
            let freed = self.blocks.get(&block.address).and_then(|it| it.spelling.as_ref());
            let freed_as = freed.and_then(|it| it.text.split('@').next()).map(String::from);
            let text = (known.entry((block.statement, freed_as)))
                .or_insert_with_key(|(at, freed_as)| speller.allocation(*at, freed_as.as_deref()));
            if let Some(text) = text.clone() {
                let spelling = Some(Spelling::of_type(text));
                let object =
                    Object { statements: Vec::new(), end: end(block), spelling, name: None };
                self.blocks.insert(block.address, object);
            }
        }
    }

    /// Lets each heap block speak for the variables in it that are known only through a pointer, or not
    /// at all. The first of those goes by the block's own name.
    fn spell_by_blocks(&mut self) {
        for (&start, block) in self.blocks.iter().filter(|(_, block)| is_heap(block)) {
            let part = block.spelling.clone().map(|it| Spelling { aspect: Aspect::Part, ..it });
            for (&address, variables) in self.variables.range_mut(start..block.end.max(start)) {
                for variable in variables.iter_mut().filter(|it| !it.statements.is_empty()) {
                    let is_vague =
                        |it: &Spelling| it.text.starts_with('*') && it.rank < Rank::Field;
                    match &variable.spelling {
                        Some(own) if address == start && is_vague(own) => variable.spelling = None,
                        None if address > start => variable.spelling.clone_from(&part),
                        _ => {}
                    }
                }
            }
        }
    }

    /// Gives each object its name. Those with one spelling differ by their owners if they can, and
    /// otherwise by numbers in the order of their addresses.
    fn tell_apart(&mut self) {
        let variables = (self.variables.iter_mut())
            .flat_map(|(&address, all)| all.iter_mut().map(move |it| (address, it)));
        let blocks = self.blocks.iter_mut().map(|(&address, block)| (address, block));
        let mut namesakes = FxHashMap::<_, Vec<_>>::default();
        for (address, Object { spelling, name, .. }) in variables.chain(blocks) {
            if let Some(spelling) = &*spelling {
                let key = (&spelling.text, spelling.aspect);
                namesakes.entry(key).or_default().push((address, spelling, name));
            }
        }
        for group in namesakes.values_mut() {
            let mut addresses = FxHashMap::default();
            let has_owners = group.iter().all(|&(address, spelling, _)| {
                spelling
                    .owner
                    .as_ref()
                    .is_some_and(|owner| *addresses.entry(owner).or_insert(address) == address)
            });
            let count = group.chunk_by(|a, b| a.0 == b.0).count();
            for (objects, number) in group.chunk_by_mut(|a, b| a.0 == b.0).zip(1..) {
                let distinction = match count {
                    1 => Distinction::None,
                    _ if has_owners => Distinction::Owner,
                    _ => Distinction::Number(number),
                };
                for (_, spelling, name) in objects {
                    **name = Some(spelling.name(distinction));
                }
            }
        }
    }
}

fn is_heap(block: &Object) -> bool {
    block.spelling.as_ref().is_some_and(|spelling| spelling.aspect != Aspect::Frame)
}

/// The better of the spelling that an object's uses give, and that of the static which it is in.
fn with_symbol(used: Option<Spelling>, symbol: Option<Spelling>) -> Option<Spelling> {
    match (used, symbol) {
        (Some(used), Some(symbol)) if used.rank == Rank::Static => {
            Some(Spelling { owner: symbol.owner, ..used })
        }
        (Some(used), Some(symbol)) if used.rank == Rank::Field => {
            Some(Spelling { owner: Some(symbol.text), ..used })
        }
        (used, symbol) => symbol.or(used),
    }
}

/// The steps at which a run has come to this `end`. Its log need not have them.
fn final_steps(end: &End) -> Vec<Step> {
    match end {
        End::Deadlock(waiters)
        | End::Livelock(waiters)
        | End::Hang(waiters)
        | End::CutShort(waiters) => {
            waiters.iter().flat_map(|it| it.holders().iter().chain([&it.at])).copied().collect()
        }
        End::Freed { access, free, .. } => vec![*free, *access],
        End::Dangling { access: at, .. } | End::Crash { at, .. } => vec![*at],
        _ => Vec::new(),
    }
}
