export { lexer, type MarkedToken, type Token } from "npm:marked@18.0.11";
export { htmlToMarkdown } from "npm:@mdream/js@1.7.2";
