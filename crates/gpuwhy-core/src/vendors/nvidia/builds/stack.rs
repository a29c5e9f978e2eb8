//! One CUDA and one cuDNN for all the frameworks of an environment.
//!
//! NVIDIA's wheels of cuDNN and NCCL write to the same files for every CUDA, so the last one installed wins. Frameworks
//! that take those from wheels therefore work together only on the same major versions, which are called a stack here.

use itertools::Itertools;

use crate::facts::{Build, Install};
use crate::model::Case;
use crate::package_id::PackageId;
use crate::vendors::nvidia::architectures::{Support, support};
use crate::vendors::nvidia::builds::catalogue::Release;
use crate::vendors::nvidia::builds::pins::{Clash, Pins};
use crate::vendors::nvidia::builds::{choice, dependents, wheel_names};
use crate::vendors::nvidia::libraries::{is_cuda, is_driver};
use crate::version::Version;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stack {
    pub cuda: u32,
    cudnn: u32,
}

const STACKS: [Stack; 5] = [
    Stack { cuda: 13, cudnn: 9 },
    Stack { cuda: 12, cudnn: 9 },
    Stack { cuda: 12, cudnn: 8 },
    Stack { cuda: 11, cudnn: 9 },
    Stack { cuda: 11, cudnn: 8 },
];

impl Stack {
    pub fn suits(self, release: &Release) -> bool {
        // The rows for PyTorch's own index name no cuDNN. It has had version 9 from 2.4 on.
        let by_age = if release.version.pair() >= (2, 4) { 9 } else { 8 };
        let cudnn = release.cudnn.as_ref().map_or(by_age, Version::major);
        self == Self { cuda: release.cuda.major(), cudnn }
    }

    fn suits_installed(self, install: &Install) -> bool {
        let Build::Cuda { cuda: Some(cuda), cudnn } = &install.build else { return false };
        cuda.major() == self.cuda && cudnn.value().is_none_or(|cudnn| cudnn.major() == self.cudnn)
    }
}

/// How a framework can be had beside the others.
pub enum Sharing {
    /// No other takes its libraries from the same files.
    Alone,
    Together(Agreement),
    /// With the frameworks that cannot be had beside it.
    Apart(Vec<PackageId>),
}

/// The builds on which several frameworks come together.
pub struct Agreement {
    pub stack: Stack,
    /// The new build of the framework that was asked about. `None` if the installed one stays.
    pub own: Option<&'static Release>,
    /// The new builds of the others.
    pub others: Vec<&'static Release>,
    /// Whether an installer finds versions of NVIDIA's wheels that all of them accept.
    pub resolves: bool,
}

/// What it takes for one or more frameworks to work on a stack. The gravest comes first, and each field is a count.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Cost {
    gpus_left_out: usize,
    broken_packages: usize,
    working_builds_replaced: usize,
    other_releases: usize,
    builds_replaced: usize,
    pins_raised: usize,
    /// The places of the new builds in their frameworks' own order of preference.
    rank: usize,
}

impl std::ops::Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            gpus_left_out: self.gpus_left_out + other.gpus_left_out,
            broken_packages: self.broken_packages + other.broken_packages,
            working_builds_replaced: self.working_builds_replaced + other.working_builds_replaced,
            other_releases: self.other_releases + other.other_releases,
            builds_replaced: self.builds_replaced + other.builds_replaced,
            pins_raised: self.pins_raised + other.pins_raised,
            rank: self.rank + other.rank,
        }
    }
}

/// A framework that needs the shared files.
struct Member<'a> {
    name: PackageId,
    /// The installed build, if this machine can run it and it is the release that is wanted.
    keepable: Option<&'a Install>,
    works: bool,
    /// Whether the user has left it to us, and not ruled it out with `--framework`.
    may_change: bool,
    /// The releases that this GPU, this Python and this driver can run, the best first.
    fitting: Vec<&'static Release>,
}

fn lacks_libraries(install: &Install) -> bool {
    install.loading.failures.iter().any(|failure| is_cuda(&failure.name) && !is_driver(&failure.name))
}

fn is_wanted(case: &Case, name: PackageId) -> bool {
    case.options.install.iter().any(|wanted| wanted.name == name)
}

fn is_judged(case: &Case, name: PackageId) -> bool {
    case.options.only.is_empty() || case.options.only.contains(&name)
}

/// Whether a framework takes the shared files, or will once the plan has mended it.
fn takes_wheels(case: &Case, name: PackageId) -> bool {
    let is_wanted = is_wanted(case, name);
    let Some(install) = case.facts.framework(name) else { return is_wanted };
    let Some(cuda) = install.cuda() else {
        // A CPU build beside a CUDA build is left as it is.
        let any_cuda = case.facts.frameworks.iter().any(|other| other.cuda().is_some());
        return matches!(install.build, Build::Cpu) && (is_wanted || (is_judged(case, name) && !any_cuda));
    };
    let has_wheel = case.facts.distribution(&wheel_names::name("cudnn", cuda.major())).is_some();
    is_wanted || (cuda.pair() >= (11, 1) && (has_wheel || (is_judged(case, name) && lacks_libraries(install))))
}

impl<'a> Member<'a> {
    fn new(case: &Case<'a>, name: PackageId) -> Self {
        let runs_here = |install: &&Install| {
            let Some(cuda) = install.cuda() else { return false };
            let code = install.code.value().zip(case.machine.capability());
            case.machine.cuda.as_ref().is_none_or(|driver| driver.runs(cuda))
                && code.is_none_or(|(code, gpu)| support(code, gpu, Some(cuda)) != Support::None)
                && install.release().is_none_or(|release| choice::is_as_asked(case, name, &release))
        };
        let keepable = case.facts.framework(name).filter(runs_here);
        let works = keepable.is_some_and(|install| !lacks_libraries(install));
        let mut fitting = choice::candidates(case, name);
        fitting.retain(|release| choice::fits_python(case, release) && choice::fits_driver(case, release));
        Self { name, keepable, works, may_change: is_judged(case, name) || is_wanted(case, name), fitting }
    }

    /// The ways to have it on this stack, the cheapest first.
    fn offers(&self, case: &Case<'a>, stack: Stack) -> Vec<Offer<'a>> {
        let staying = self.keepable.filter(|install| stack.suits_installed(install)).map(|_| Offer {
            release: None,
            cost: Cost::default(),
            pins: Pins::of_installed(case, self.name),
            works_already: self.works,
        });
        let suiting = self.fitting.iter().copied().enumerate().filter(|(_, release)| stack.suits(release));
        let new = suiting.filter_map(|(rank, release)| self.offer(case, release, rank));
        staying.into_iter().chain(new).sorted_by_key(|offer| offer.cost).collect()
    }

    fn offer(&self, case: &Case, release: &'static Release, rank: usize) -> Option<Offer<'a>> {
        let broken_packages = choice::packages_broken(case, release);
        // What works is not given up at the price of the packages that build on it.
        if !self.may_change || (self.works && broken_packages > 0) {
            return None;
        }
        let cost = Cost {
            gpus_left_out: choice::gpus_left_out(case, release),
            broken_packages,
            working_builds_replaced: usize::from(self.works),
            other_releases: usize::from(choice::moves(case, release)),
            builds_replaced: usize::from(case.facts.framework(self.name).is_some()),
            pins_raised: 0,
            rank,
        };
        Some(Offer { release: Some(release), cost, pins: Pins::of_release(release), works_already: false })
    }
}

/// One way to have one framework.
struct Offer<'a> {
    /// `None` for the installed build.
    release: Option<&'static Release>,
    cost: Cost,
    pins: Pins<'a>,
    works_already: bool,
}

/// The search for the cheapest set of offers, one for each framework, that can stand together.
struct Search {
    /// A lock file takes no two packages that its installer refuses together.
    worst_allowed: Clash,
    best: Option<(Cost, Stack, Vec<Option<&'static Release>>)>,
}

impl Search {
    fn extend<'a>(&mut self, stack: Stack, rest: &'a [Vec<Offer<'a>>], taken: &mut Vec<&'a Offer<'a>>, cost: Cost) {
        let Some((offers, rest)) = rest.split_first() else {
            self.best = Some((cost, stack, taken.iter().map(|offer| offer.release).collect()));
            return;
        };
        for offer in offers {
            if !self.beats_best(cost + offer.cost) {
                break;
            }
            let others = taken.iter().filter(|other| !(other.works_already && offer.works_already));
            let clashes: Vec<Clash> = others.map(|other| other.pins.clash(&offer.pins)).collect();
            let pins_raised = clashes.iter().filter(|clash| **clash == Clash::Newer).count();
            let cost = cost + offer.cost + Cost { pins_raised, ..Cost::default() };
            if clashes.iter().all(|clash| *clash <= self.worst_allowed) && self.beats_best(cost) {
                taken.push(offer);
                self.extend(stack, rest, taken, cost);
                taken.pop();
            }
        }
    }

    fn beats_best(&self, cost: Cost) -> bool {
        self.best.as_ref().is_none_or(|(best, ..)| cost < *best)
    }
}

/// Every framework of a plan comes to the same stack, since the choice is made for all of them at once.
pub fn sharing(case: &Case, name: PackageId) -> Sharing {
    let condas = case.facts.distributions.iter().filter(|package| package.is_from_conda());
    let is_from_conda = |id| condas.clone().any(|package| case.package(id).is_distribution(&package.name));
    let shares = |id| dependents::takes_shared_wheels(case, id) && !is_from_conda(id);
    let takers = case.packages.ids().filter(|&id| shares(id) && (id == name || takes_wheels(case, id))).collect_vec();
    if takers.len() < 2 || !takers.contains(&name) {
        return Sharing::Alone;
    }
    let mut members = takers.into_iter().map(|id| Member::new(case, id)).collect_vec();
    members.retain(|member| STACKS.into_iter().any(|stack| !member.offers(case, stack).is_empty()));
    if members.len() < 2 || members.iter().all(|member| member.name != name) {
        return Sharing::Alone;
    }
    let worst_allowed = if case.facts.is_locked() { Clash::None } else { Clash::Newer };
    let mut search = Search { worst_allowed, best: None };
    for stack in STACKS {
        let offers: Vec<Vec<Offer>> = members.iter().map(|member| member.offers(case, stack)).collect();
        if offers.iter().all(|offers| !offers.is_empty()) {
            search.extend(stack, &offers, &mut Vec::new(), Cost::default());
        }
    }
    let Some((cost, stack, releases)) = search.best else {
        return Sharing::Apart(members.iter().map(|member| member.name).filter(|other| *other != name).collect());
    };
    let (own, others): (Vec<_>, Vec<_>) = releases.into_iter().flatten().partition(|release| release.framework == name);
    Sharing::Together(Agreement { stack, own: own.first().copied(), others, resolves: cost.pins_raised == 0 })
}

/// The CUDA that the frameworks which take NVIDIA's wheels will have once the plan is applied.
pub fn planned_cuda(case: &Case) -> Option<u32> {
    let name = case.packages.ids().find(|id| dependents::shares_cudnn(case, *id) && takes_wheels(case, *id))?;
    if let Sharing::Together(agreement) = sharing(case, name) {
        return Some(agreement.stack.cuda);
    }
    let member = Member::new(case, name);
    let kept = member.keepable.and_then(Install::cuda);
    Some(kept.or(member.fitting.first().map(|release| &release.cuda))?.major())
}
