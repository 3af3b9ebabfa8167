"""Plans a sweep and runs its episodes, here or on workers."""
