"""The models, each a way from a prompt to a reply: a chat-completions service, or the extractive model."""
