"""The models: ChatOpenAI with a key, the extractive model without one."""
