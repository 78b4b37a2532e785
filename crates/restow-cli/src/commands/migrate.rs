use clap::Args;
use restow::{Migrator, Version};

use crate::cli::{Consent, Keys, Safeguards};
use crate::context::Context;
use crate::reply::Outcome;

/// Take the stores to the latest version
#[derive(Args)]
#[command(after_help = "Examples:
  restow migrate --dry-run
  restow migrate --target 3 --verify-with 'myapp check'
  restow migrate --signing-keys ~/.myapp/keys")]
pub(crate) struct Migrate {
    /// Stop at this version
    #[arg(long, value_name = "VERSION")]
    target: Option<Version>,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    safeguards: Safeguards,
}

impl Migrate {
    pub(super) fn run(self, context: &Context) -> Outcome {
        context.migrations()?;
        let migrator = self.target.into_iter().fold(self.safeguards.apply(context.migrator()), Migrator::target);
        context.change(migrator, &self.consent, |migrator| migrator.run())
    }
}

/// Check that the stores are of some version, and mark them so
#[derive(Args)]
#[command(after_help = "Examples:\n  restow baseline 1")]
pub(crate) struct Baseline {
    /// The version that the records are of
    version: Version,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    keys: Keys,
}

impl Baseline {
    pub(super) fn run(self, context: &Context) -> Outcome {
        context.migrations()?;
        context.change(self.keys.apply(context.migrator()), &self.consent, |migrator| migrator.baseline(&self.version))
    }
}
