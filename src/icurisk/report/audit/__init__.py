"""The pages of `audit`: the report on all sites, and each unit's own."""
