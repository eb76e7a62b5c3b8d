/* CSV and its relatives. */
#include "io/reading.h"

#define CLEAN "yes n:1.5 c=a;no n:2000 c=b;"

TEST(every_way_of_saving_gives_the_same_rows) {
    const char *texts[] = {
        "n,c,y\n1.5,a,yes\n2000,b,no\n",
        "\xef\xbb\xbfn,c,y\r\n1.5,a,yes\r\n2000,b,no",
        "n,c,y\r1.5,a,yes\r2000,b,no\r",
        "n,c,y\r\r\n1.5,a,yes\r\r\n2000,b,no\r\r\n",
        "n;c;y\n1,5;a;yes\n2.000;b;no\n",
        "sep=;\nn;c;y\n1,5;a;yes\n2 000;b;no\n",
        "n\tc\ty\n1.5\t\"a\"\tyes\n2e3\tb\tno\n",
        "  n  c  y\n 1.5  \"a\" yes\n2000  b  no \n",
        "n|c|y\n1.5|a|yes\n2000|b|no\n",
        "\"n\", \"c\" ,Y\n \"1.5\" , a ,yes \n\"2,000.00\",\302\240b,\"no\"\n",
        "Sales, 2024\nMade by hand,,\n\nn,c,y\n\n1.5,a,yes\n,,\n2000,b,no\n,,\n\n",
        "n,c,y,\n1.5,a,yes,\n2000,b,no,\n",
        "n,c,y\n1.5,a,yes,\n2000,b,no,\n",
        "n,c,y\n1.5,a,yes\nn,c,y\n2000,b,no\n",
        "n,c,y\n1.5,a,yes\n\fy;N;c\nno;2000;b\n",
        "n,c,y\n1.5,a,yes\n\f2000,b,no\n",
    };
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        check_whole((example[]){{texts[i], "label=y", CLEAN}, {texts[i], "label=3", CLEAN}}, 2, nullptr);
    }
}

TEST(headers_are_found_or_asked_for) {
    const example examples[] = {
        {"1,2,a\n3,4,b\n", "label=3", "a column1 column2:2;b column1:3 column2:4;"},
        {"1,2,3\n3,4,5\n", "label=3 header=true", "5 1:3 2:4;"},
        {"a,b\nc,d\n", "label=1", "!first: the first row, 'a,b', could be names or data"},
        {"a,b\nc,d\n", "label=1 header=false", "a column2=b;c column2=d;"},
        {"0,1,2,3\n5,6,7,8\n", "label=1", "!first: the first row, '0,1,2,3', could be"},
        {",x,y\n0,5,a\n1,6,b\n2,7,a\n", "label=y", "a x:5;b x:6;a x:7;"},
        {"\"x\" \"y\"\n\"1\" 5 \"a\"\n\"2\" 6 \"b\"\n\"3\" 7 \"a\"\n", "label=y", "a x:5;b x:6;a x:7;"},
        {"x:y\n5:a\n6:b\n", "label=y separator=:", "a x:5;b x:6;"},
    };
    check_whole(ALL(examples), nullptr);
}

TEST(quotes) {
    const example examples[] = {
        {"c,y\n\"a,\"\"b\"\"\r\nc\",1\n5\" pipe,0\n", "label=y categorical=c", "1 c=a,\"b\"\nc;0 c=5\" pipe;"},
        {"y\tc\n1\t\"open\n0\tclose\"\n1\t\"a\" b\n0\t\"x\ny\"\n", "label=y categorical=c",
         "1 c=\"open;0 c=close\";1 c=\"a\" b;0 c=x\ny;"},
        {"c,y\n\"a\nb\",1\n\"open,0\nb,1\n", "label=y", "!first, line 4: the quote that opens '\"open' is not closed"},
        {"c,y\na,1\n\"open,0\n\"b\",0\n", "label=y skip_bad_rows=true", "1 c=a;0 c=b; skipped 1"},
    };
    check_whole(ALL(examples), nullptr);
}

TEST(columns_become_features) {
    const example examples[] = {
        {"n,y\n1,0\nNA,1\n5,0\n,1\n?,0\n", "label=y", "0 n;1 n:3 n=missing;0 n:5;1 n:3 n=missing;0 n:3 n=missing;"},
        {"n,w,y\n1,3,0\nnull,1,1\n5,1,0\n", "label=y weight=w", "0 *3 n;1 n:2 n=missing;0 n:5;"},
        {"c,y\n?,0\n1e649932,1\nx,0\n", "label=y", "0 c=?;1 c=1e649932;0 c=x;"},
        {"t,y\nThe cat saw THE dog.,0\nÉté — très chaud,1\n", "label=y",
         "0 t=cat t=dog t=saw t=the:2;1 t=chaud t=très t=été;"},
        {"d,y\n2024-02-29 23:10,0\n,1\n", "label=y", "0 d=hour:23 d=month:02 d=weekday:thu;1 d=missing;"},
        {"d,y\n01/02/2024,0\n13/02/2024,1\n", "label=y", "0 d=month:02 d=weekday:thu;1 d=month:02 d=weekday:tue;"},
        {"d,y\n01/02/2024,0\n", "label=y date_order=mdy", "0 d=month:01 d=weekday:tue;"},
        {"UserId,paid,y\n7,1,0\n8,2,1\n9,3,0\n", "label=y", "0 paid;1 paid:2;0 paid:3;"},
        {"id,y\n7,0\n8,1\n9,0\n", "label=y numeric=id", "0 id:7;1 id:8;0 id:9;"},
        {"a-1,b,c,\"d,e\",y\n1,2,3,4,0\n", "label=y ignore=b-3,d,e categorical=a-1", "0 a-1=1;"},
        {"n,c,y\n2,a,0\n,b,1\n", "label=y cross=n:c,c:c",
         "0 n:2 c=a n*c=a:2 c=a*c=a;1 n:2 n=missing c=b n=missing*c=b c=b*c=b;"},
        {"u,n,o,v\n1,2,3,4\n1,2,0,\n", "label=u,v offset=o", "1,4 +3 n:2; unlabelled 1"},
        {"n,y\n1,a\n2,NA\n3,b\n", "label=y", "a n;b n:3; unlabelled 1"},
        {"n,y\n1,a\n2,NA\n3,A\n", "label=y categorical=y", "a n;NA n:2;A n:3;"},
        {"c,n,y\nnew,x,odd\na,1,p\nb,2,q\n", "label=y skip_bad_rows=true", "p c=a n;q c=b n:2; skipped 1"},
    };
    check_whole(ALL(examples), nullptr);
}

TEST(bad_tables_name_the_line_and_cause) {
    const example examples[] = {
        {"a,y\n1,0\n1,2,0\n1,1\n", "label=y", "!first, line 3: the row has 3 cells, but the table has 2"},
        {"a,b,y\n1,2,0\nx,1\n1,2,1\n", "label=y", "!first, line 3: the row has 2 cells, but the table has 3"},
        {"1,2\n1,2,0\n1,2,1\n", "label=3", "!first, line 1: the row has 2 cells"},
        {"a,y,\n1,0,\n1,0,5\n", "label=y", "!first, line 3: the row has 3 cells, but the table has 2"},
        {"a,y\n1,0\n2,1\nten,1\n", "label=y", "!first, line 4: 'ten' in column 'a' is not a number; if"},
        {"a,y\n1,0\n2,1\n-Inf,1\n", "label=y", "!first, line 4: '-Inf' in column 'a' is not a finite number"},
        {"a,y\n\"1,234\",0\n", "label=y", "!first, line 2: '1,234' in column 'a' has a decimal comma or a thousands"},
        {"a;y\n1.234;0\n", "label=y", "!first: in column 'a', the point in numbers such as 1.234"},
        {"a;y\n1,5;0\n2,5;1\n2.5;1\n", "label=y", "!first, line 4: '2.5' in column 'a' does not have the decimal mark"},
        {"d,y\n01/02/2024,0\n", "label=y", "!first, line 2: '01/02/2024' in column 'd' could have the day or"},
        {"a,y\n1,0\n", "", "!first: a table needs --label; its columns are a, y"},
        {"a,y\n1,0\n", "label=z", "!first: there is no column 'z' for --label; the 2 columns are a, y"},
        {"a,y\n1,0\n", "label=y ignore=y", "!first: column 'y' is named by --ignore and by another option"},
        {"a,a,y\n1,2,0\n", "label=y", "!first: the header calls both column 1 and column 2 'a'"},
        {"a,y\n", "label=y", "!first: the file is empty, or has no rows"},
        {"a,y\n1,0\n\fb,y\n1,0\n", "label=y", "!second: there is no column 'a', which the first file has"},
        {"w,y\n1,0\n-1,1\n", "label=y weight=w", "!first, line 3: the weight '-1' is negative"},
        {"w,y\n1,0\n,1\n", "label=y weight=w", "!first, line 3: column 'w' has no value"},
        {"a,y\n1,yes\n2,no\n3,Yes\n", "label=y",
         "!first, line 4: the labels 'Yes' and 'yes' differ only in letter case"},
        {"a,y\n1,yes\n2,no\n3,ye", "label=y", "!first, line 4: the last line has a new label and no line break"},
        {"c,y\na,0\ncaf\xe9,1\n", "label=y", "!first, line 3: the text is not UTF-8 (it has the byte 0xe9); name its"},
        {"caf\xe9,y\n1,0\n", "label=y", "!first, line 1: the text is not UTF-8"},
    };
    check_whole(ALL(examples), nullptr);
}

TEST(a_model_matches_columns_by_name) {
    sto_model *model = model_of("the n,c,y\n1,a,no\n3,b,yes\n", "label=y");
    const example examples[] = {
        {"c,extra,THE.N\nb,\"x\"\"y\",2\nz,=1,\n", "keep=extra,c", "[x\"y][b] the n:2 c=b;[=1][z] the n:2; unseen 1"},
        {"A title\n\nthe n;c;y\n2,5;a;new\n;;\n\n", "", " the n:2.5 c=a;-;"},
        {"the n,c\nx,a\n2,b\n", "skip_bad_rows=true keep=c", "[a]-;[b] the n:2 c=b; skipped 1"},
        {"4,a\n", "", " the n:4 c=a;"},
        {"the n,y\n1,no\n", "", "!first: there is no column 'c', which the model needs; the columns are the n, y"},
        {"the n,c\n1,a\n", "keep=k", "!first: there is no column 'k' for --keep"},
    };
    check_blocks(ALL(examples), model);
    const example labelled[] = {
        {"the n,c\n1,a\n", "", "!first: there is no column 'y'"},
        {"the n,c,y\n1,a,maybe\n", "", "!first, line 2: the model has never seen the label 'maybe'"},
        {"c,the n,y\nA,,maybe\nb,9,no\n", "grow=true", "maybe the n:2 c=A the n=missing;no the n:9 c=b;"},
    };
    check_whole(ALL(labelled), model);
    sto_model_free(model);
}

TEST(another_programs_spelling_of_a_category_is_found) {
    sto_model *model = model_of("b,c,k,y\nTrue,,1.0,0\nFalse,x,2,1\n", "label=y categorical=k");
    check_blocks(&(example){"b,c,k\nTRUE,NA,1\nfalse,X,2.0\n", "", " b=True c= k=1.0; b=False k=2; unseen 1"}, 1,
                 model);
    sto_model_free(model);
}

TEST(crosses_know_those_spellings_too) {
    const char *const words = "label=y categorical=k cross=b:k";
    check_whole(
        &(example){"b,k,y\nTrue,1,0\nTRUE,1.0,1\nTRUE,,0\n\fb,k,y\ntrue,NA,1\n", words,
                   "0 b=True k=1 b=True*k=1;1 b=True k=1 b=True*k=1;0 b=True k= b=True*k=;1 b=True k= b=True*k=;"},
        1, nullptr);
    sto_model *model = model_of("b,k,y\nTrue,1.0,0\nFalse,2,1\n", words);
    check_blocks(&(example){"b,k\nTRUE,1\nfalse,1\n", "", " b=True k=1.0 b=True*k=1.0; b=False k=1.0; unseen 1"}, 1,
                 model);
    check_whole(&(example){"b,k,y\nFALSE,1,0\n", "grow=true", "0 b=False k=1.0 b=False*k=1.0;"}, 1, model);
    sto_model_free(model);
}

TEST(a_lone_text_column_keeps_its_commas) {
    sto_model *model = model_of("ham\tsee you, soon\nspam\twin cash now\nham\tsee you at home\n", "label=1");
    check_blocks(&(example){"win, now\nsoon\n", "", " column2=now column2=win; column2=soon;"}, 1, model);
    sto_model_free(model);
}

TEST(the_summary_tells_what_each_column_became) {
    page text = {};
    print(&text, "code,size,colour,y\n");
    for (int i = 0; i < 40; i++) print(&text, "k%d,%.0d,%s,%d\n", i, i, i % 2 ? "red" : "blue", i % 3);
    sto_dataset *dataset = dataset_of(text.text, "label=y", nullptr);
    const sto_dataset_info *info = sto_dataset_describe(dataset);
    const sto_column_info *column = info->column_info;
    assert_string_equal(column[0].kind, "ignored");
    assert_non_null(strstr(column[0].note, "--categorical"));
    assert_true(column[1].missing == 1 && column[1].features == 2 && column[2].features == 2);
    assert_true(info->task == STO_TASK_AMBIGUOUS && info->classes == 3);
    assert_true(info->class_info[0].rows == 14 && info->class_info[2].rows == 13 && info->class_info[2].value == 2);
    sto_dataset_free(dataset);
    free(text.text);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_way_of_saving_gives_the_same_rows),
        cmocka_unit_test(headers_are_found_or_asked_for),
        cmocka_unit_test(quotes),
        cmocka_unit_test(columns_become_features),
        cmocka_unit_test(bad_tables_name_the_line_and_cause),
        cmocka_unit_test(a_model_matches_columns_by_name),
        cmocka_unit_test(another_programs_spelling_of_a_category_is_found),
        cmocka_unit_test(crosses_know_those_spellings_too),
        cmocka_unit_test(a_lone_text_column_keeps_its_commas),
        cmocka_unit_test(the_summary_tells_what_each_column_became),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
