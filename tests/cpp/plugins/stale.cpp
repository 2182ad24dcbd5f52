// All that a plug-in for another version of the interface is sure to have.
extern "C" __attribute__((visibility("default"))) const int ulna_plugin = 0;
