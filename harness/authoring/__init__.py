"""Work on a pack itself: adding a language to it, and having people review one."""
