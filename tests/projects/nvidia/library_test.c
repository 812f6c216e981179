int major_version(void);

int main(void) { return major_version() == 0; }
