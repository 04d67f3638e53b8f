/* One pass of recursive descent, which emits code as it parses. `mark` and `compile_exit` note the
 * two things that a debugger needs: where each instruction came from, and where each `ret` is.
 *
 *     function   = "fn" NAME "(" [NAME {"," NAME}] ")" block
 *     block      = "{" {statement} "}"
 *     statement  = ["let"] NAME "=" expression ";" | "return" [expression] ";" | expression ";"
 *                | "while" expression block | if
 *     if         = "if" expression block ["else" (if | block)]
 *     expression = operand {OPERATOR operand}
 *     operand    = NUMBER | NAME | NAME "(" [expression {"," expression}] ")"
 *                | "(" expression ")" | "-" operand | "!" operand */
#include "compiler.h"

#include "lexer.h"

#include <jitlamp/trace.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_NESTING = 200
};

typedef struct variable {
    symbol *symbol;
    size_t slot;
    size_t shadowed; /* what symbol->variable was before */
} variable;

typedef struct compiler {
    program *program;
    machine_code *code;
    lexer *lexer;
    function function;
    ARRAY(variable) variables;
    size_t slots_in_use, most_slots; /* variables and waiting values share one stack of slots */
    unsigned nesting;
} compiler;

static const struct {
    unsigned precedence; /* 0 for a token that is no binary operator */
    operation operation;
} operators[TOKEN_KIND_COUNT] = {
    [TOKEN_OR] = {.precedence = 1},
    [TOKEN_AND] = {.precedence = 2},
    [TOKEN_EQUAL] = {3, OPERATION_EQUAL},
    [TOKEN_NOT_EQUAL] = {3, OPERATION_NOT_EQUAL},
    [TOKEN_LESS] = {4, OPERATION_LESS},
    [TOKEN_LESS_EQUAL] = {4, OPERATION_LESS_EQUAL},
    [TOKEN_GREATER] = {4, OPERATION_GREATER},
    [TOKEN_GREATER_EQUAL] = {4, OPERATION_GREATER_EQUAL},
    [TOKEN_PLUS] = {5, OPERATION_ADD},
    [TOKEN_MINUS] = {5, OPERATION_SUBTRACT},
    [TOKEN_STAR] = {6, OPERATION_MULTIPLY},
    [TOKEN_SLASH] = {6, OPERATION_DIVIDE},
    [TOKEN_PERCENT] = {6, OPERATION_REMAINDER},
};

/* The code from here on comes from `at`. */
static void mark(compiler *compiler, position at)
{
    function *function = &compiler->function;
    jitlamp_line row = {.offset = (uint32_t)(compiler->code->count - function->start),
                        .line = at.line,
                        .column = at.column};
    size_t count = function->lines.count;
    if (count && function->lines.items[count - 1].offset == row.offset)
        function->lines.count--; /* that row got no code */
    APPEND(function->lines, row);
}

static void compile_exit(compiler *compiler)
{
    uint32_t offset = (uint32_t)(emit_epilogue(compiler->code) - compiler->function.start);
    APPEND(compiler->function.returns, offset);
}

static void jump_here(compiler *compiler, patch jump)
{
    patch_target(compiler->code, jump, compiler->code->count);
}

static size_t take_slot(compiler *compiler)
{
    if (compiler->slots_in_use == compiler->most_slots)
        compiler->most_slots++;
    return compiler->slots_in_use++;
}

static size_t declare_variable(compiler *compiler, symbol *symbol)
{
    variable variable = {symbol, take_slot(compiler), symbol->variable};
    APPEND(compiler->variables, variable);
    symbol->variable = compiler->variables.count;
    return variable.slot;
}

static size_t find_variable(const compiler *compiler, token name)
{
    if (!name.symbol->variable)
        fail_at(name.at, "there is no variable '%s' here", name.symbol->name);
    return compiler->variables.items[name.symbol->variable - 1].slot;
}

static void end_scope(compiler *compiler, size_t outer_variable_count)
{
    while (compiler->variables.count > outer_variable_count) {
        const variable *variable = &compiler->variables.items[--compiler->variables.count];
        variable->symbol->variable = variable->shadowed;
        compiler->slots_in_use--;
    }
}

static int64_t print(int64_t value)
{
    JITLAMP_EVENT(runtime, print, "%" PRId64, value);
    printf("%" PRId64 "\n", value);
    return value;
}

static bool is_built_in(const symbol *symbol)
{
    return strcmp(symbol->name, "print") == 0 || strcmp(symbol->name, "peek") == 0;
}

static void nest(compiler *compiler)
{
    if (++compiler->nesting > MAX_NESTING)
        fail_at(compiler->lexer->next.at, "this is nested more than %d deep", MAX_NESTING);
}

/* NOLINTBEGIN(misc-no-recursion): `nest` bounds the depth */

static void compile_expression(compiler *compiler);
static void compile_statement(compiler *compiler);

static void compile_call(compiler *compiler, token name)
{
    size_t first_slot = compiler->slots_in_use;
    size_t count = 0;
    while (!lexer_accept(compiler->lexer, TOKEN_CLOSE_PARENTHESIS)) {
        if (count && !lexer_accept(compiler->lexer, TOKEN_COMMA))
            lexer_fail_expecting(compiler->lexer, "',' or ')'");
        if (++count > MAX_ARGUMENTS)
            fail_at(compiler->lexer->next.at, "a call has at most %d arguments", MAX_ARGUMENTS);
        compile_expression(compiler);
        emit_store(compiler->code, take_slot(compiler));
    }
    compiler->slots_in_use = first_slot;

    mark(compiler, name.at);
    if (!is_built_in(name.symbol)) {
        for (size_t index = 0; index < count; index++)
            emit_load_argument(compiler->code, index, first_slot + index);
        call call = {name.symbol, name.at, count, emit_call(compiler->code)};
        APPEND(compiler->program->calls, call);
    } else if (count != 1) {
        fail_at(name.at, "'%s' takes 1 argument, not %zu", name.symbol->name, count);
    } else if (strcmp(name.symbol->name, "peek") == 0) {
        emit_peek(compiler->code);
    } else {
        emit_host_call(compiler->code, print);
    }
}

static void compile_operand(compiler *compiler)
{
    lexer *lexer = compiler->lexer;
    token first = lexer->next;
    nest(compiler);
    if (lexer_accept(lexer, TOKEN_NUMBER)) {
        emit_constant(compiler->code, first.value);
    } else if (lexer_accept(lexer, TOKEN_NAME)) {
        if (lexer_accept(lexer, TOKEN_OPEN_PARENTHESIS))
            compile_call(compiler, first);
        else
            emit_load(compiler->code, find_variable(compiler, first));
    } else if (lexer_accept(lexer, TOKEN_OPEN_PARENTHESIS)) {
        compile_expression(compiler);
        lexer_expect(lexer, TOKEN_CLOSE_PARENTHESIS);
    } else if (lexer_accept(lexer, TOKEN_MINUS)) {
        compile_operand(compiler);
        emit_negate(compiler->code);
    } else if (lexer_accept(lexer, TOKEN_NOT)) {
        compile_operand(compiler);
        emit_not(compiler->code);
    } else {
        lexer_fail_expecting(lexer, "an expression");
    }
    compiler->nesting--;
}

/* An operand, and all that is joined to it by operators that bind tighter than `precedence`. */
static void compile_above(compiler *compiler, unsigned precedence)
{
    compile_operand(compiler);
    while (operators[compiler->lexer->next.kind].precedence > precedence) {
        token sign = lexer_take(compiler->lexer);
        if (sign.kind == TOKEN_AND || sign.kind == TOKEN_OR) {
            patch decided = emit_jump_if(compiler->code, sign.kind == TOKEN_OR);
            compile_above(compiler, operators[sign.kind].precedence);
            jump_here(compiler, decided);
            mark(compiler, sign.at);
            emit_truth(compiler->code);
        } else {
            size_t left = take_slot(compiler);
            emit_store(compiler->code, left);
            compile_above(compiler, operators[sign.kind].precedence);
            mark(compiler, sign.at);
            emit_binary(compiler->code, operators[sign.kind].operation, left);
            compiler->slots_in_use--;
        }
    }
}

static void compile_expression(compiler *compiler)
{
    compile_above(compiler, 0);
}

/* Returns the position of the closing brace. */
static position compile_block(compiler *compiler)
{
    size_t outer_variable_count = compiler->variables.count;
    nest(compiler);
    lexer_expect(compiler->lexer, TOKEN_OPEN_BRACE);
    for (const token *next = &compiler->lexer->next;
         next->kind != TOKEN_CLOSE_BRACE && next->kind != TOKEN_FN && next->kind != TOKEN_END;)
        compile_statement(compiler);
    end_scope(compiler, outer_variable_count);
    compiler->nesting--;
    return lexer_expect(compiler->lexer, TOKEN_CLOSE_BRACE).at;
}

/* A chain of `else if` is a loop here, so that its length is not nesting. */
static void compile_if(compiler *compiler)
{
    ARRAY(patch) jumps_to_end = {0};
    bool has_else;
    do {
        mark(compiler, lexer_take(compiler->lexer).at);
        compile_expression(compiler);
        patch if_false = emit_jump_if(compiler->code, false);
        position end = compile_block(compiler);
        has_else = lexer_accept(compiler->lexer, TOKEN_ELSE);
        if (has_else) {
            mark(compiler, end);
            patch jump = emit_jump(compiler->code);
            APPEND(jumps_to_end, jump);
        }
        jump_here(compiler, if_false);
    } while (has_else && compiler->lexer->next.kind == TOKEN_IF);
    if (has_else)
        compile_block(compiler);
    for (size_t index = 0; index < jumps_to_end.count; index++)
        jump_here(compiler, jumps_to_end.items[index]);
    free(jumps_to_end.items);
}

static void compile_while(compiler *compiler)
{
    position at = lexer_take(compiler->lexer).at;
    size_t top = compiler->code->count;
    mark(compiler, at);
    compile_expression(compiler);
    patch if_false = emit_jump_if(compiler->code, false);
    compile_block(compiler);
    mark(compiler, at);
    patch_target(compiler->code, emit_jump(compiler->code), top);
    jump_here(compiler, if_false);
}

static void compile_simple_statement(compiler *compiler)
{
    lexer *lexer = compiler->lexer;
    position at = lexer->next.at;
    mark(compiler, at);
    if (lexer_accept(lexer, TOKEN_RETURN)) {
        if (lexer->next.kind == TOKEN_SEMICOLON)
            emit_constant(compiler->code, 0);
        else
            compile_expression(compiler);
        compile_exit(compiler);
    } else if (lexer_accept(lexer, TOKEN_LET)) {
        token name = lexer_expect(lexer, TOKEN_NAME);
        lexer_expect(lexer, TOKEN_ASSIGN);
        compile_expression(compiler);
        emit_store(compiler->code, declare_variable(compiler, name.symbol));
    } else if (lexer->next.kind == TOKEN_NAME && lexer_look_ahead(lexer) == TOKEN_ASSIGN) {
        size_t slot = find_variable(compiler, lexer_take(lexer));
        lexer_take(lexer);
        compile_expression(compiler);
        emit_store(compiler->code, slot);
    } else {
        compile_expression(compiler);
    }
    lexer_expect(lexer, TOKEN_SEMICOLON);
}

static void compile_statement(compiler *compiler)
{
    if (compiler->lexer->next.kind == TOKEN_IF)
        compile_if(compiler);
    else if (compiler->lexer->next.kind == TOKEN_WHILE)
        compile_while(compiler);
    else
        compile_simple_statement(compiler);
}

/* NOLINTEND(misc-no-recursion) */

static size_t compile_parameters(compiler *compiler)
{
    size_t count = 0;
    lexer_expect(compiler->lexer, TOKEN_OPEN_PARENTHESIS);
    while (!lexer_accept(compiler->lexer, TOKEN_CLOSE_PARENTHESIS)) {
        if (count && !lexer_accept(compiler->lexer, TOKEN_COMMA))
            lexer_fail_expecting(compiler->lexer, "',' or ')'");
        token name = lexer_expect(compiler->lexer, TOKEN_NAME);
        if (count == MAX_ARGUMENTS)
            fail_at(name.at, "a function has at most %d parameters", MAX_ARGUMENTS);
        if (name.symbol->variable)
            fail_at(name.at, "there is already a parameter '%s'", name.symbol->name);
        emit_store_parameter(compiler->code, count++, declare_variable(compiler, name.symbol));
    }
    return count;
}

static void check_name_is_free(const program *program, token name)
{
    if (is_built_in(name.symbol))
        fail_at(name.at, "'%s' is built in", name.symbol->name);
    if (name.symbol->function) {
        position first = program->functions.items[name.symbol->function - 1].at;
        fail_at(name.at, "'%s' is already defined at %s:%u:%u", name.symbol->name,
                first.source->path, first.line, first.column);
    }
}

static void compile_function(program *program, lexer *lexer)
{
    lexer_expect(lexer, TOKEN_FN);
    token name = lexer_expect(lexer, TOKEN_NAME);
    check_name_is_free(program, name);
    JITLAMP_SPAN(compiler, function, "%s", name.symbol->name);
    compiler compiler = {
        .program = program,
        .code = &program->code,
        .lexer = lexer,
        .function = {.symbol = name.symbol, .at = name.at, .start = program->code.count},
    };

    /* The prologue is one row, on the function's own line: `break NAME` stops at the second. */
    mark(&compiler, name.at);
    patch prologue = emit_prologue(compiler.code);
    compiler.function.parameter_count = compile_parameters(&compiler);
    mark(&compiler, compile_block(&compiler));
    emit_constant(compiler.code, 0);
    compile_exit(&compiler);
    patch_frame_size(compiler.code, prologue, compiler.most_slots);
    end_scope(&compiler, 0);
    free(compiler.variables.items);

    compiler.function.length = program->code.count - compiler.function.start;
    JITLAMP_EVENT(compiler, emitted, "%zu bytes", compiler.function.length);
    APPEND(program->functions, compiler.function);
    name.symbol->function = program->functions.count;
}

void compile_source(program *program, const source *source)
{
    JITLAMP_SPAN(compiler, file, "%s", source->path);
    lexer lexer;
    lexer_start(&lexer, source, &program->symbols);
    while (lexer.next.kind != TOKEN_END)
        compile_function(program, &lexer);
}
