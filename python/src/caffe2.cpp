// The Caffe2 importer, compiled once.
#include <reflir/formats/caffe2/import.hpp>
