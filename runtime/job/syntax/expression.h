/* The strings of a job as trees: expressions, text with ${...} in it, and the names of buffers with
 * their slices. A string with wrong syntax becomes a node that holds the message, since it is an
 * error only where it is evaluated. */
#ifndef VKML_RUNTIME_JOB_SYNTAX_EXPRESSION_H
#define VKML_RUNTIME_JOB_SYNTAX_EXPRESSION_H

#include "base/arithmetic.h"
#include "base/escape.h"
#include "base/json.h"
#include "base/map.h"

/* Of brackets, and of params that stand on other params, together. */
#define VKML_MAX_EXPRESSION_DEPTH 400

typedef struct vkml_expr vkml_expr;
typedef struct vkml_view_expr vkml_view_expr;
typedef struct vkml_literal vkml_literal;

/* A name in a job, with all that it stands for. Each name has one, wherever it is written. */
typedef struct {
    const char *name;
    struct vkml_definition *definition;    /* if it is a value: a param or the like */
    const struct vkml_buffer_expr *buffer; /* if it is in `buffers` */
    const struct vkml_take *take;          /* if it is in `takes` */
    size_t slot;                           /* among the names that are in either */
    /* The arguments of this name that could be buffers written in place. Only a kernel can tell. */
    VKML_LIST(const vkml_literal *) in_place;
    bool in_example; /* which has declared it */
    bool mentioned;  /* by some string */
    bool steers;     /* by one that may choose a kernel or count its groups */
} vkml_symbol;

typedef enum {
    VKML_EXPR_MISTAKE, /* `text` says what is wrong */
    VKML_EXPR_NUMBER,
    VKML_EXPR_TEXT,
    VKML_EXPR_TEMPLATE, /* its operands, joined as text */
    VKML_EXPR_LIST,     /* of its operands; for an object, each has its key in `json` */
    VKML_EXPR_NAME,
    VKML_EXPR_PROPERTY, /* device.`text` */
    VKML_EXPR_FEATURE,  /* has(`text`) */
    VKML_EXPR_UNARY,
    VKML_EXPR_CHAIN,  /* the first operand, and then each other by its `joiner`, from the left */
    VKML_EXPR_CHOICE, /* a ? b : c */
    VKML_EXPR_EITHER, /* an expression if it can be one, else text: the string, read both ways */
    /* Of the operands. */
    VKML_EXPR_INDEX,
    VKML_EXPR_LENGTH,
    VKML_EXPR_PRODUCT,
    VKML_EXPR_VARIES,
    VKML_EXPR_CALLER_PATH,
    /* Of the buffer or slice in `views`. */
    VKML_EXPR_DIM,
    VKML_EXPR_DTYPE,
    VKML_EXPR_ITEM_SIZE,
    VKML_EXPR_OFFSET,
    VKML_EXPR_OVERLAPS,
    VKML_EXPR_RANK,
    VKML_EXPR_SHAPE,
    VKML_EXPR_SIZE,
    /* Of a whole buffer that has `layers`. */
    VKML_EXPR_LAYERS,
    VKML_EXPR_WIDEST,
    VKML_EXPR_WIDTH,
    VKML_EXPR_WIDTHS,
} vkml_expr_kind;

struct vkml_expr {
    vkml_expr_kind kind;
    vkml_operator joiner;
    unsigned depth;        /* of the brackets around it */
    const char *source;    /* the whole string, to be quoted; or NULL */
    const vkml_json *json; /* where that is written; or NULL */
    union {
        vkml_number number;
        const char *text;
        const vkml_symbol *symbol;
        vkml_operator op;
        const vkml_view_expr *views[2];
    };
    VKML_LIST(vkml_expr) operands;
};

/* "i", "a:b" or ":" along one axis. */
typedef struct {
    const vkml_expr *begin, *end; /* NULL where it is left out */
    bool is_range;
    bool opens; /* it is the first in its brackets */
} vkml_subscript;

/* "w", "w[i, 64:]" or "p${i % 2}[i]". */
struct vkml_view_expr {
    const char *text;
    const vkml_json *json;     /* that has the text as its key or its string; or NULL */
    const vkml_symbol *symbol; /* NULL if only `spelling` can tell */
    VKML_LIST(vkml_subscript) subscripts;
    const char *mistake;
    const vkml_expr *spelling; /* the text as a template, if it has any ${...} */
};

/* Where parsing finds symbols, and makes those that it lacks. */
typedef struct {
    vkml_escape *escape; /* which is thrown to only for a lack of memory */
    vkml_arena *arena;   /* which gets the trees too */
    vkml_map *symbols;
    const vkml_map *known; /* a finished job's, which are searched first and left as they are */
    bool steers;
    bool has_spelled_views; /* set once the name of a buffer has had a ${...} */
} vkml_names;

/* The text must outlive the tree. */
vkml_symbol *vkml_intern(vkml_names *names, const char *name);
vkml_expr vkml_parse_expression(vkml_names *names, const char *text, const vkml_json *json);
vkml_expr vkml_parse_template(vkml_names *names, const char *text, const vkml_json *json);
const vkml_view_expr *vkml_parse_view(vkml_names *names, const char *text, const vkml_json *json);

/* A value as typed on a command line: a number or a list if it reads as one, else a template. */
vkml_expr vkml_parse_typed(vkml_names *names, const char *text);

/* Whether an expression could refer to this name. */
bool vkml_is_name(const char *text);

#endif
