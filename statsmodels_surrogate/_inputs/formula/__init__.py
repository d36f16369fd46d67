"""The formula engine: patsy's language, evaluated column by column on any storage."""
