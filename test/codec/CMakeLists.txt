mln_test(codec SOURCES codec_test.cpp LINK mln_codec)
