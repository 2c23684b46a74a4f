"""Credential formats, as RE2 patterns. The whole match is the secret."""

RULES = {
    "AWS access key id": r"\b(?:AKIA|ASIA)[A-Z2-7]{16}\b",
    "GitHub token": r"\b(?:gh[pousr]_[A-Za-z0-9]{36}|github_pat_\w{82})\b",
    "Slack token": r"\bxox[abprs]-\d{8,}-[A-Za-z0-9-]{20,}",
    "Stripe live key": r"\b[sr]k_live_[A-Za-z0-9]{24,}",
    "Anthropic key": r"\bsk-ant-[\w-]{40,}",
    "OpenAI key": r"\bsk-(?:(?:proj|svcacct)-[\w-]{40,}|[A-Za-z0-9]{48}\b)",
    "Google API key": r"\bAIza[\w-]{35}",
    "private key": r"-----BEGIN [A-Z ]*PRIVATE KEY-----\s+[A-Za-z0-9+/]{40,}",
}
