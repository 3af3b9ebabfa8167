"""The worlds: tasks, messages, copy-on-write state and tools. No models, no languages."""
