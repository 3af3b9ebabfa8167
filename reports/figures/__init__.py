"""The paper's figures, for any models and languages. One that has no data is not drawn."""
