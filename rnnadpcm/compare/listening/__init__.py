"""The page on which a person listens to a comparison."""
