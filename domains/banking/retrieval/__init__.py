"""How the agent reaches the documents: in its policy, by searching, or through a shell."""
