// The loops of C and C++, from the brackets and keywords of text that has not been preprocessed.
#include <ctype.h>

#include "gather/loops/source_loops.h"

enum { NESTING_LIMIT = 100, CONDITIONAL_LIMIT = 64 };

// A token is one of these, or a character.
enum { WORD = 256, CAPITALS, FOR, WHILE, DO, IF, ELSE, SWITCH, OTHER_KEYWORD };
struct token {
    int kind;
    uint32_t line;
    uint32_t directive; // the line of an OpenMP pragma just before it, or 0
    size_t partner;     // of an opening bracket: where it closes
    size_t end;         // once known: the last token of the statement that begins here
};

struct lexer {
    const char *at;
    uint32_t line, directive;
    ARRAY(struct token) tokens;
    ARRAY(size_t) open; // brackets
    // For each #if that is open: how many brackets were. Text is dropped from level `dropping` on.
    size_t open_at_if[CONDITIONAL_LIMIT], conditionals, dropping;
};

static void skip_to(struct lexer *lexer, const char *end) {
    for (; lexer->at < end; lexer->at++)
        lexer->line += *lexer->at == '\n';
}

static void skip_past(struct lexer *lexer, const char *from, const char *mark) {
    const char *found = strstr(from, mark);
    skip_to(lexer, found ? found + strlen(mark) : from + strlen(from));
}

// Up to one of `ends` that has no backslash before it.
static const char *find_unescaped(const char *at, const char *ends) {
    for (; *at && !strchr(ends, *at); at++)
        if (*at == '\\' && at[1])
            at += at[1] == '\r' && at[2] == '\n' ? 2 : 1;
    return at;
}

// Branches that each open a bracket, as two headers for one loop do, would leave one too many. So
// after such a branch the others are dropped.
static void take_directive(struct lexer *lexer) {
    const char *name = lexer->at + 1 + strspn(lexer->at + 1, " \t");
    size_t level = lexer->conditionals;
    if (text_starts(name, "if")) {
        if (lexer->conditionals++ < CONDITIONAL_LIMIT)
            lexer->open_at_if[level] = lexer->open.count;
        if (!lexer->dropping && text_starts(name, "if 0") && isspace((unsigned char)name[4]))
            lexer->dropping = lexer->conditionals;
    } else if (text_starts(name, "el") && level && level <= CONDITIONAL_LIMIT &&
               (!lexer->dropping || lexer->dropping == level)) {
        lexer->dropping = lexer->open.count != lexer->open_at_if[level - 1] ? level : 0;
    } else if (text_starts(name, "endif") && level) {
        lexer->dropping = lexer->dropping == lexer->conditionals-- ? 0 : lexer->dropping;
    }
    if (text_starts(name, "pragma") && text_starts(name + 6 + strspn(name + 6, " \t"), "omp"))
        lexer->directive = lexer->line;
    const char *end = find_unescaped(lexer->at, "\n");
    const char *comment = memmem(lexer->at, end - lexer->at, "/*", 2);
    bool goes_on = comment && !memmem(comment, end - comment, "*/", 2);
    skip_to(lexer, goes_on ? comment : end);
}

static void add_token(struct lexer *lexer, int kind) {
    size_t index = lexer->tokens.count;
    if (lexer->dropping)
        return;
    *ARRAY_ADD(lexer->tokens) = (struct token){kind, lexer->line, lexer->directive};
    lexer->directive = 0;
    if (kind == '(' || kind == '{' || kind == '[')
        *ARRAY_ADD(lexer->open) = index;
    else if ((kind == ')' || kind == '}' || kind == ']') && lexer->open.count)
        lexer->tokens.items[lexer->open.items[--lexer->open.count]].partner = index;
}

static int kind_of_word(const char *word) {
    static const char *const keywords[] = {"for", "while", "do", "if", "else", "switch"};
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (strcmp(word, keywords[i]) == 0)
            return FOR + (int)i;
    if (text_among(word, "constexpr try catch return"))
        return OTHER_KEYWORD;
    return strpbrk(word, "abcdefghijklmnopqrstuvwxyz") ? WORD : CAPITALS;
}

// A number may have apostrophes in it, and a word may open a raw string.
static void take_word(struct lexer *lexer) {
    const char *end = lexer->at;
    while (isalnum((unsigned char)*end) || *end == '_' ||
           (*end == '\'' && isdigit((unsigned char)*lexer->at)))
        end++;
    struct short_string word = {""};
    memcpy(word.text, lexer->at, MIN((size_t)(end - lexer->at), sizeof word.text - 1));
    add_token(lexer, kind_of_word(word.text));
    lexer->at = end;
    if (*end == '"' && text_among(word.text, "R LR uR UR u8R"))
        skip_past(lexer, end + 1,
                  short_format(")%.*s\"", (int)strcspn(end + 1, "(\n"), end + 1).text);
}

static void take_next(struct lexer *lexer) {
    const char *at = lexer->at;
    if (isspace((unsigned char)*at)) {
        skip_to(lexer, at + 1);
    } else if (at[0] == '/' && at[1] == '/') {
        skip_to(lexer, find_unescaped(at, "\n"));
    } else if (at[0] == '/' && at[1] == '*') {
        skip_past(lexer, at + 2, "*/");
    } else if (*at == '#') {
        take_directive(lexer);
    } else if (*at == '"' || *at == '\'') {
        const char *end = find_unescaped(at + 1, *at == '"' ? "\"\n" : "'\n");
        add_token(lexer, '"');
        skip_to(lexer, end + (*end != '\0'));
    } else if (isalnum((unsigned char)*at) || *at == '_') {
        take_word(lexer);
    } else {
        add_token(lexer, (unsigned char)*lexer->at++);
    }
}

// Functions that give a token's index give 0 if the text does not have what they look for.
struct parser {
    struct token *tokens;
    size_t count;
};

static int kind_at(const struct parser *parser, size_t index) {
    return index < parser->count ? parser->tokens[index].kind : 0;
}

// The closing parenthesis after a keyword or a macro's name.
static size_t header_end(const struct parser *parser, size_t index) {
    index += 1 + (kind_at(parser, index + 1) == OTHER_KEYWORD);
    return kind_at(parser, index) == '(' ? parser->tokens[index].partner : 0;
}

// As in `FOR_EACH(cell) {` or `forall (i, n) a[i] = 0;`.
static bool is_macro_header(const struct parser *parser, size_t index) {
    int kind = kind_at(parser, index);
    size_t end = kind == WORD || kind == CAPITALS ? header_end(parser, index) : 0;
    return end && (kind_at(parser, end + 1) == '{' || kind_at(parser, end + 1) >= WORD);
}

static size_t simple_end(const struct parser *parser, size_t index) {
    for (int kind; (kind = kind_at(parser, index)) != ';'; index++) {
        if (kind == '(' || kind == '{' || kind == '[')
            index = parser->tokens[index].partner;
        if (!kind || !index || kind == '}' || kind == ')' || kind == ']')
            return 0;
    }
    return index;
}

static size_t statement_end(const struct parser *parser, size_t index, int depth);

static size_t body_end(const struct parser *parser, size_t index, int depth) {
    size_t header = header_end(parser, index);
    return header ? statement_end(parser, header + 1, depth + 1) : 0;
}

static size_t find_end(const struct parser *parser, size_t index, int depth) {
    int kind = kind_at(parser, index);
    if (kind == '{')
        return parser->tokens[index].partner;
    if (kind == DO) {
        size_t end = statement_end(parser, index + 1, depth + 1);
        return end && kind_at(parser, end + 1) == WHILE ? simple_end(parser, end + 1) : 0;
    }
    if (kind == IF) {
        size_t end = body_end(parser, index, depth);
        return end && kind_at(parser, end + 1) == ELSE ? statement_end(parser, end + 2, depth + 1)
                                                       : end;
    }
    if (kind == FOR || kind == WHILE || kind == SWITCH || is_macro_header(parser, index))
        return body_end(parser, index, depth);
    return simple_end(parser, index);
}

static size_t statement_end(const struct parser *parser, size_t index, int depth) {
    if (index >= parser->count || depth > NESTING_LIMIT)
        return 0;
    struct token *token = &parser->tokens[index];
    if (!token->end)
        token->end = find_end(parser, index, depth) ?: SIZE_MAX;
    return token->end == SIZE_MAX ? 0 : token->end;
}

static bool may_be_macro_loop(const struct parser *parser, size_t index) {
    int before = index ? kind_at(parser, index - 1) : 0;
    size_t header = header_end(parser, index);
    bool starts_statement =
        before == ';' || before == '{' || before == '}' || before == ')' || before == ELSE;
    return starts_statement &&
           (is_macro_header(parser, index) ||
            (kind_at(parser, index) == CAPITALS && header && kind_at(parser, header + 1) == ';'));
}

// Returns its last token.
static size_t describe_loop(const struct parser *parser, size_t index, struct source_loop *loop) {
    struct token *tokens = parser->tokens;
    int kind = tokens[index].kind;
    bool is_keyword = kind == FOR || kind == WHILE || kind == DO;
    size_t end =
        is_keyword || may_be_macro_loop(parser, index) ? statement_end(parser, index, 0) : 0;
    if (!end)
        return 0;
    *loop = (struct source_loop){tokens[index].line, tokens[end].line, tokens[index].line,
                                 .directive = tokens[index].directive, .is_implicit = !is_keyword};
    if (kind == DO) {
        struct token *tail = &tokens[statement_end(parser, index + 1, 0) + 1];
        tail->kind = OTHER_KEYWORD; // it begins no loop of its own
        loop->tail_first = tail->line;
    } else {
        loop->header_last = tokens[header_end(parser, index)].line;
    }
    return end;
}

source_loop_list source_loops_of_c(const char *text) {
    struct lexer lexer = {.at = text, .line = 1};
    while (*lexer.at)
        take_next(&lexer);
    struct parser parser = {lexer.tokens.items, lexer.tokens.count};
    source_loop_list loops = {0};
    size_t previous_end = 0;
    uint32_t previous_header = 0;
    for (size_t index = 0; index < parser.count; index++) {
        struct source_loop loop;
        size_t end = describe_loop(&parser, index, &loop);
        if (end && !loop.is_implicit) {
            loop.shares_line = previous_end < index && previous_header == loop.first;
            previous_end = end;
            previous_header = loop.header_last;
        }
        if (end)
            *ARRAY_ADD(loops) = loop;
    }
    free(lexer.tokens.items);
    free(lexer.open.items);
    return loops;
}
