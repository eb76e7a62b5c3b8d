/* The seeds of every target, and how a script is taken apart. */
#include <stdio.h>

#include "fuzz/fuzz.h"

#define INDEXED "+1 qid:3 1:0.5 7:2 # note\n-1 3:1 1:2e-1 3:-.5\n+1 2:1 4:1\n-1 1:-1 5:3\n+1 1:2 2:1\n-1\n"
#define PEOPLE                                                                                                         \
    "id,age,city,joined,note,w,y\n1,34,Oslo,2024-03-05 14:10,\"slow, \"\"very\"\" slow boat\",1,yes\n"                 \
    "2,NA,Rome,2023-11-30 02:00,\"a quick\nred fox\",2,no\n3,51.5,Oslo,2022-01-09 23:59,fine by me now,1,yes\n"        \
    "4,28,TRUE,2024-02-29 08:30,not at all good,0.5,no\n5,40,,2021-07-04 12:00,one more short line,1,no\n"
#define SPACES                                                                                                         \
    "1 2.0 0.5 'tag |user:2 age:0.3 member |item colour:red\n-1 |user age:1 |item big\n1 t| a b:-2\n|item big\n"

const char *const libsvm_scripts[] = {
    "hash_bits=0 format=libsvm grow=true\n\xef\xbb\xbf"
    "cat 1:1 2000000000:1\ndog 2:1\nfox 3:1 70:1\n\fowl 5:1\ncat 2000000000:2",
    "hash_bits=0\n" INDEXED "\f1 1:1 9:2\n-1 3:1\n2:4\n",
    "hash_bits=0 loss=squared first_index=0 skip_bad_rows=true\n0.5 0:1 2:3\r\n1.5 1:1e3\r\nx:y\r\n-2 2:1\r\n\f1 0:1\n",
    "loss=poisson threads=2 hash_bits=0\n3 1:1 2:1\n0 1:1 2:2\n1 1:2 2:1\n\f2 1:1 2:1\n", nullptr};

const char *const table_scripts[] = {
    "label=y weight=w text=note cross=age:city\n" PEOPLE "\fy,note,joined,city,age\nno,red boat,2020-01-01,Bern,3\n"
    "9,33,Oslo,2024-03-05,slow,1,yes\n",
    "label=7 hash_bits=5 ignore=1,w categorical=2-3 cross=city:note keep=id grow=true\n" PEOPLE "\f" PEOPLE,
    "label=a,b offset=o loss=squared\nTitle\n\na;b;o;price;day;\r\n1,5;2;0;\xe2\x82\xac"
    "1.234,50;31.1.2024;\r\n2,5;-1;1;(12,00);5.3.2024;\r\n0,25;3;0;7%;6.3.2024;\r\n\f0;3,5;1.2.2024\n",
    "label=3 header=false separator=tab skip_bad_rows=true date_order=mdy\n1\t3/5/24 2:10 PM\tp\n"
    "2\t5 Mar 2024\tq\n?\t2024/03/05\tr\nbad\n\f4\t1/2/24\n",
    "label=y decimal=point numeric=x threads=2\n\"x\" \"z\" \"y\"\n\"1\" 1e3 3.0 1\n\"2\" NA 3 0\n\"3\" 2 None "
    "1\n\fx|z\n1|2\n",
    nullptr};

const char *const vw_scripts[] = {"\n" SPACES "\f1 |user age:2 new\n'x |item colour:red\n",
                                  "format=vw cross=user:item,u:u hash_bits=6 grow=true\n" SPACES "\f" SPACES,
                                  "cross=a:b skip_bad_rows=true threads=2\nred |a x y:2 |b z\nblue 3 |a x |b:0.5 "
                                  "w\n1:2 3:4 |a x\ngreen | q\n\fred |a x |b w\n",
                                  "loss=quantile hash_bits=0\n0.5 |a x:1e2\r\n-3 0 |a y\r\n2.25 1 -1 |a x y\r\n\f|a x",
                                  nullptr};

static bool is_quick(const char *name, const sto_settings *settings) {
    sto_setting_value value = {};
    sto_settings_get(settings, name, &value, nullptr);
    if (strcmp(name, "threads") == 0) return value.number == 1 || value.number == 2;
    return strcmp(name, "hash_bits") != 0 || value.number <= 8;
}

static void apply(const char *name, const char *text, sto_settings *settings) {
    sto_error error = {};
    if (succeeded(sto_settings_set(settings, name, text, &error), &error) && !is_quick(name, settings))
        sto_settings_set(settings, name, "1", nullptr);
}

static memory take_until(memory *rest, char mark) {
    const char *found = memchr(rest->next, mark, (size_t)(rest->end - rest->next));
    const memory taken = {.next = rest->next, .end = found ? found : rest->end};
    rest->next = found ? found + 1 : rest->end;
    return taken;
}

script script_of(const char *text, size_t size) {
    script parts = {.later = {.next = text, .end = text + size}};
    promise(sto_settings_new(&parts.settings, nullptr) == STO_OK, "there is memory for settings");
    for (memory words = take_until(&parts.later, '\n'); words.next < words.end;) {
        const memory word = take_until(&words, ' ');
        char name[256];
        snprintf(name, sizeof name, "%.*s", (int)(word.end - word.next), word.next);
        char *equals = strchr(name, '=');
        if (!equals) continue;
        *equals = '\0';
        apply(name, equals + 1, parts.settings);
    }
    parts.training = take_until(&parts.later, '\f');
    return parts;
}

void hash_into_few(sto_settings *settings) {
    sto_setting_value bits = {};
    sto_settings_get(settings, "hash_bits", &bits, nullptr);
    if (!bits.given) sto_settings_set(settings, "hash_bits", "3", nullptr);
}
