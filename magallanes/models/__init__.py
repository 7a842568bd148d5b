"""The models, each a way from a prompt to a reply: a service, a LangChain model, or the extractive one."""
