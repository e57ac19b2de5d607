// What a model's name gives away. Gateways and clouds add prefixes and suffixes to it.

export function isClaude(model: string): boolean {
  return /claude|anthropic|\b(opus|sonnet|haiku)\b/i.test(model);
}

/** Claude up to 4.5 thinks only within a budget of tokens. */
export function predatesAdaptiveThinking(model: string): boolean {
  return /claude-3|claude-[a-z]+-4(?![-.]([6-9]|\d\d)\b)/i.test(model);
}

export function isOpenAiModel(model: string): boolean {
  return /(^|\/)(gpt-\d|o\d|codex)/i.test(model);
}

export function isOpenAiReasoningModel(model: string): boolean {
  return isOpenAiModel(model) && !/gpt-[34]|-chat/i.test(model);
}
