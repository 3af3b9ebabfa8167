"""The starter pack and the sweep presets."""
