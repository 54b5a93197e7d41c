"""From a job to a report: `jobs` leases it, `scoring` does it, `outcome` stores what came of it."""
