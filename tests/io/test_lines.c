/* LIBSVM and Vowpal Wabbit text. */
#include "io/reading.h"

TEST(libsvm_as_it_is_written) {
    const example examples[] = {
        {"+1 1:2 3:1\n-1 2:-.5e1\n", "", "1 1:2 3;-1 2:-5;"},
        {"1 3:1 1:2\n0 1:1 3:1 1:1\n", "", "1 1:2 3;0 1:2 3;"},
        {"1 1:1 1:-1 2:0\n2 9:1\n", "", "1;2 9;"},
        {"\xef\xbb\xbf# 9:9\r\n\r\n1 qid:9007199254740993 2:3\t # 9:9\r\n2\r\n1 0:7", "", "1 2:3;2;1 0:7;"},
        {"1 1:2\r2 2:3\r", "", "1 1:2;2 2:3;"},
        {"spam 1:2\nham 2:1\n", "", "spam 1:2;ham 2;"},
        {"1 1:2\n2:3\n0 1:1\n", "", "1 1:2;0 1; unlabelled 1"},
        {"1 2000000000:2 5:1\n0 0:3\n", "", "1 5 2000000000:2;0 0:3;"},
        {"1 1:2\n\f0 0:1 4:1\n", "", "1 1:2;0 0 4;"},
        {"\f1 1:2\n", "", "1 1:2;"},
        {"1 1:2\n0 9:1 x\n0 2:1\n", "skip_bad_rows=true", "1 1:2;0 2; skipped 1"},
    };
    check_whole(ALL(examples), nullptr);
}

TEST(bad_libsvm_names_the_file_line_and_cause) {
    const example examples[] = {
        {"", "", "!first: the file is empty"},
        {"# nothing\n\n", "", "!first: the file is empty"},
        {"1 1:1\n\n0 2:x\n", "", "!first, line 3: the value 'x' is not a number"},
        {"1 1:1\n\f0 1:1\n1 1:nan\n", "", "!second, line 2: the value 'nan' is not a finite number"},
        {"1 1:1e999\n", "", "!first, line 1: the value '1e999' is not a finite number"},
        {"1 1:1,5\n", "", "!first, line 1: the value '1,5' is not a number"},
        {"1 1:1\n0 2:", "", "!first, line 2: expected index:value, not '2:'"},
        {"1 1:1 7\n", "", "!first, line 1: expected index:value, not '7'"},
        {"1 -3:1\n", "", "!first, line 1: the index in '-3:1' is not a whole number"},
        {"1 3000000000:1\n", "", "!first, line 1: the index 3000000000 is above the limit"},
        {"1 18446744073709551617:1\n", "", "!first, line 1: the index 18446744073709551617 is above the limit"},
        {"python 2:1\n2 5:1\n3 20:27\n", "", "!first, line 1: the label 'python' is not a number"},
        {"1 2:1\ninf 1:1\n", "", "!first, line 2: the label 'inf' is not a finite number"},
        {"1,2 2:1\n", "", "!first, line 1: the label '1,2' is not a number"},
        {"a 2:1\nb 1:1\n", "loss=squared", "!first, line 1: the label 'a' is not a number"},
        {"1 0:1\n", "first_index=1", "!first, line 1: index 0 is used"},
        {"1 1:1\n", "label=1", "!first: --label does not apply to libsvm"},
        {"10 1:1\n20 1:1\n10\n20\n10\n20\n1", "", "!first, line 7: the last line has a new label"},
    };
    check_whole(ALL(examples), nullptr);
}

TEST(an_index_means_the_same_in_every_file) {
    const example examples[] = {
        {"1 3:2\n", "", " 3:2;"},
        {"7 1:1 9:4\n5:2\n", "", " 1; 5:2; unseen 1"},
        {"1 1:1\nx y\n1 2:1\n", "skip_bad_rows=true", " 1;-; 2; skipped 1"},
        {"1 1:1\nx y\n", "", " 1;!first, line 2: expected index:value"},
    };
    const char *training[] = {"1 0:1 5:1\n0 1:1\n", "1 1:1 5:1\n0 2:1\n", "1 1:1 2:1 3:1 5:1\n0 99999999:1\n"};
    for (int i = 0; i < 3; i++) {
        sto_model *model = model_of(training[i], "");
        check_blocks(ALL(examples), model);
        check_blocks(&(example){"1 0:3 1:2\n", "", i == 0 ? " 0:3 1:2;" : " 1:2; unseen 1"}, 1, model);
        check_whole(&(example){"1 1:1\n2 1:1\n", "", "!first, line 2: the model has never seen the label '2'"}, 1,
                    model);
        check_whole(&(example){"2 9:2 1:1\n", "grow=true", "2 1 9:2;"}, 1, model);
        sto_model_free(model);
    }
}

TEST(a_model_of_arrays_counts_from_1_unless_told) {
    sto_model *model;
    assert_ok(sto_model_new(&(sto_model_info){.features = 2, .outputs = 1, .classes = 2}, nullptr, &model, &error));
    const example examples[] = {{"1 1:5 2:6 3:7\n", "", " 1:5 2:6; unseen 1"},
                                {"1 0:5\n", "", "!first, line 1: index 0 is used"},
                                {"1 0:5\n", "first_index=0", " 1:5;"}};
    check_blocks(ALL(examples), model);
    sto_model_free(model);
}

TEST(vowpal_wabbit_text) {
    const example examples[] = {
        {"1 |a x y:2 x |b:2 x z:3\n0 | x\n", "", "1 a^x:2 a^y:2 b^x:2 b^z:6;0 x;"},
        {"1 2 0.5 'tag | a\n0 3 tag| a\n", "", "1 *2 +0.5 a;0 *3 a;"},
        {"1 | a\n1|a x\n\n | b\n0 | a\n", "", "1 a;0 a; unlabelled 2"},
        {"1 |n:3 c:red c:  blue\n", "", "1 n^c:blue n^c:red;"},
        {"1 |n 07 7 :4 :5 1 0a\n", "", "1 n^0:4 n^0a n^1:6 n^7:2;"},
        {"noun | cat\nverb | ate\n", "", "noun cat;verb ate;"},
        {"1 |user u:2 |item i j:3\n", "cross=u:item", "1 item^i item^j:3 user^u:2 user^u*item^i:2 user^u*item^j:6;"},
        {"1 |a y:2 x\n", "cross=a:a", "1 a^x a^y:2 a^x*a^x a^x*a^y:2 a^y*a^y:4;"},
        {"1 |a x\n", "cross=a:b", "!no row has both of the namespaces in --cross a:b"},
        {"1 | a\n1 -2 | a\n", "", "!first, line 2: the weight '-2' is negative"},
        {"1 | a\n1 x | a\n", "", "!first, line 2: the importance 'x' is not a number"},
        {"1 | a:nan\n", "", "!first, line 1: the value 'nan' is not a finite number"},
        {"1 | a:2\n0 | a:-0,25\n", "", "!first, line 2: the value '-0,25' has a comma"},
        {"1 | a:1,2,3 b:x,1 c=1,2\n", "", "1 a:1,2,3 b:x,1 c=1,2;"},
        {"1 | a\n0 a b\n", "", "!first, line 2: there is no |"},
        {"1:0.5 2:1 | a\n", "format=vw", "!first, line 1: '1:0.5' is not a simple or multiclass label"},
        {"1 | a\n0 | caf\xe9\n", "", "!first, line 2: the text is not UTF-8"},
    };
    check_whole(ALL(examples), nullptr);
}

TEST(tags_and_bases_reach_predictions) {
    sto_model *model = model_of("1 | a\n0 | b\n", "");
    check_blocks(&(example){"1 1 2 'one | a c\ntwo| b\n| a\n", "", "[one] +2 a;[two] b;[] a; unseen 1"}, 1, model);
    sto_model_free(model);
}

TEST(hashing_estimates_its_collisions) {
    page text = {};
    for (int i = 0; i < 3000; i++) print(&text, "%d | name%d\n", i % 2, i);
    sto_dataset *dataset = dataset_of(text.text, "hash_bits=18", nullptr);
    const sto_dataset_info *info = sto_dataset_describe(dataset);
    assert_int_equal(info->data.x.columns, 1 << 18);
    assert_near(info->collisions, 3000.0 * 2999 / 2 / (1 << 18), 0.3);
    sto_dataset_free(dataset);
    free(text.text);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(libsvm_as_it_is_written),
        cmocka_unit_test(bad_libsvm_names_the_file_line_and_cause),
        cmocka_unit_test(an_index_means_the_same_in_every_file),
        cmocka_unit_test(a_model_of_arrays_counts_from_1_unless_told),
        cmocka_unit_test(vowpal_wabbit_text),
        cmocka_unit_test(tags_and_bases_reach_predictions),
        cmocka_unit_test(hashing_estimates_its_collisions),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
